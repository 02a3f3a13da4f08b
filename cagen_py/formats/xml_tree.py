"""XML as elements that know their line. A DOCTYPE is refused, so no entity can swell or fetch anything."""

from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ..support.errors import InputError


class XmlTree:
    def __init__(self, text: str, path: str, roots: tuple[str, ...]) -> None:
        self.path = path
        self.lines: dict[Element, int] = {}
        parser, builder = expat.ParserCreate(), TreeBuilder()
        body = text.lstrip()  # XML allows nothing before its declaration, but pasted text has blank lines.
        above = text.count("\n", 0, len(text) - len(body))

        def start(tag: str, attributes: dict[str, str]) -> None:
            self.lines[builder.start(tag, attributes)] = above + parser.CurrentLineNumber

        def doctype(*_: object) -> NoReturn:
            raise InputError(f"{path}:{above + parser.CurrentLineNumber}: a DOCTYPE is not read; remove it")

        parser.StartElementHandler, parser.EndElementHandler = start, builder.end
        parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, doctype
        try:
            parser.Parse(body, True)
        except expat.ExpatError as error:
            cause = expat.ErrorString(error.code)
            raise InputError(f"{path}:{above + error.lineno}: this is not valid XML: {cause}") from None
        self.root = builder.close()
        if self.root.tag not in roots:
            self.refuse(self.root, f"expected <{roots[0]}>, not <{self.root.tag:.60}>")

    def place(self, element: Element) -> str:
        return f"{self.path}:{self.lines[element]}"

    def refuse(self, element: Element, cause: str) -> NoReturn:
        raise InputError(f"{self.place(element)}: {cause}")

    def attribute(self, element: Element, name: str) -> str:
        if not (value := element.get(name, "").strip()):
            self.refuse(element, f"<{element.tag}> has no {name}")
        return value

    def children(
        self, element: Element, read: tuple[str, ...], ignored: tuple[str, ...] = ()
    ) -> list[Element]:
        """Return the children to read. One of an unknown kind may matter, so it is not passed over."""
        for child in element:
            if child.tag not in read and child.tag not in ignored:
                self.refuse(child, f"<{child.tag:.60}> is not supported within <{element.tag}>")
        return [child for child in element if child.tag in read]


def text_of(element: Element) -> str:
    return (element.text or "").strip()


def is_set(element: Element, attribute: str) -> bool:
    return element.get(attribute, "").strip().lower() == "true"
