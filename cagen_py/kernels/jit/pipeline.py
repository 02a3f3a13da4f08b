"""Numba's compiler, without the work that kernels do not need. It takes less than half the time.

Numba optimises each helper and turns it into machine code, then does both again in every caller. Here a kernel
is optimised once, with its helpers in it. This leans on Numba's inner classes, so a function that fails here goes
to Numba's own compiler, whose code does the same.
"""

import dis
from copy import copy
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import cgutils, codegen, compiler, lowering, typed_passes
from numba.core.compiler_machinery import register_pass
from numba.extending import models, register_model, typeof_impl

# They serve closures, array expressions and reference counts.
_NEEDLESS_PASSES = {
    *("with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function", "inline_inlinables"),
    *("rewrite_semantic_constants", "nopython_rewrites", "find_literally", "literal_unroll"),
    *("LiteralPropagation", "inline_overloads", "ir_legalization"),
}
_PASSES_FOR_RAISING = {"generic_rewrites", "Rewrite_dynamic_raises"}


class Record(types.NamedTuple):  # type: ignore[misc]
    """A named tuple that is passed as one value. Numba would take it apart into hundreds, at every call."""


@register_model(Record)
class _RecordModel(models.TupleModel):  # type: ignore[misc]
    def get_argument_type(self) -> Any:
        return self.get_value_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    from_argument = as_argument


def pass_whole(args: tuple[Any, ...]) -> None:
    """Make a `Record` of each class of named tuple among a kernel's arguments."""
    for arg in args:
        if isinstance(arg, tuple) and hasattr(arg, "_fields"):
            pass_whole(arg)
            typeof_impl.register(type(arg), _type_of_record)


def _type_of_record(value: tuple[Any, ...], context: Any) -> Record:
    return Record([typeof_impl(field, context) for field in value], type(value))


class _KernelLibrary(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = llvm.create_pipeline_tuning_options(speed_level=3)
        options.loop_vectorization = True
        options.loop_unrolling = options.loop_interleaving = False  # Most loops in kernels are short.
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    """Holds instructions for kernels to link to, and never any machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> _HelperLibrary:
        return self  # Numba asks for it only to call `set_env`.

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _Lower(lowering.Lower):  # type: ignore[misc]
    """Reaches an array's item in a few instructions. Numba takes dozens, which LLVM must then remove.

    A module that sets `INDEXES_FROM_ZERO` promises that its kernels never index an item from the end, and is
    spared the test for that. NUMBA_BOUNDSCHECK holds it to its promise.
    """

    def lower_getitem(self, result: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(array.name, index.name)) is None:
            return super().lower_getitem(result, expression, array, index, signature)
        kind = self.typeof(array.name).dtype
        return self.context.cast(
            self.builder, self.context.unpack_value(self.builder, kind, address), kind, result
        )

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(array.name, index.name)) is None:
            return super().lower_setitem(array, index, value, signature)
        kind = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, kind, self._cast_var(value, kind), address)

    def _address(self, array: str, index: str) -> Any:
        kind, index_kind, builder = self.typeof(array), self.typeof(index), self.builder
        is_tuple = isinstance(index_kind, types.BaseTuple)
        kinds = list(index_kind) if is_tuple else [index_kind]
        is_plain = isinstance(kind, types.Array) and kind.layout == "C"
        if not (
            is_plain and len(kinds) == kind.ndim > 0 and all(isinstance(k, types.Integer) for k in kinds)
        ):
            return None
        field, fields = self.context.data_model_manager[kind].get_field_position, self.loadvar(array)
        places = cgutils.unpack_tuple(builder, self.loadvar(index)) if is_tuple else [self.loadvar(index)]
        offset, from_zero = None, self.func_ir.func_id.func.__globals__.get("INDEXES_FROM_ZERO")
        for axis, (given, its_kind) in enumerate(zip(places, kinds, strict=True)):
            place = self.context.cast(builder, given, its_kind, types.intp)
            size = builder.extract_value(fields, [field("shape"), axis])
            if its_kind.signed and not from_zero:
                place = builder.select(cgutils.is_neg_int(builder, place), builder.add(place, size), place)
            if self.context.enable_boundscheck:
                cgutils.do_boundscheck(self.context, builder, place, size, axis)
            offset = place if offset is None else builder.add(builder.mul(offset, size), place)
        return builder.gep(builder.extract_value(fields, field("data")), [offset])


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "cagen_py_lowering"
    lowering_class = _Lower


@cache
def _remembering(typing: Any) -> Any:
    """Return a typing context that works out each kind of call, such as `int64 + int64`, only once."""
    resolve = cache(lambda function, args: typing.resolve_function_type(function, args, {}))
    context = copy(typing)
    context.resolve_function_type = lambda function, args, keywords: (
        typing.resolve_function_type(function, args, keywords) if keywords else resolve(function, tuple(args))
    )
    return context


class QuickCompiler(compiler.Compiler):  # type: ignore[misc]
    falls_back = True  # Lets tests insist on this compiler.

    def __init__(self, *request: Any) -> None:
        super().__init__(*request)
        self._request = request

    def compile_extra(self, function: Any) -> Any:
        try:
            return super().compile_extra(function)
        except Exception:
            if not self.falls_back:
                raise
            return compiler.Compiler(*self._request).compile_extra(function)

    def define_pipelines(self) -> list[Any]:
        state, (passes,) = self.state, super().define_pipelines()
        library = _HelperLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        state.typingctx = _remembering(state.typingctx)
        raises = any(step.opname == "RAISE_VARARGS" for step in dis.get_instructions(state.func_id.func))
        needless = _NEEDLESS_PASSES if raises else _NEEDLESS_PASSES | _PASSES_FOR_RAISING
        passes.passes = [
            (_Lowering if step is typed_passes.NativeLowering else step, description)
            for step, description in passes.passes
            if step.name() not in needless
        ]
        passes.finalize()
        return [passes]
