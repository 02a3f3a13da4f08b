"""What a run's function returns, `--json` prints and the store keeps."""

from typing import Any, TypedDict


class DataSummary(TypedDict):
    """The `data` of a summary."""

    source: str
    rows: int
    features: list[str]
    identifiers: list[str]
    target: str
    task: str  # "binary", "multi-class" or "regression".
    classes: list[Any]  # Of two, the positive one is the second.
    folds: int
    validation_rows: int
    refit_rows: int
    test_rows: int
    labels_digest: str
    test_digest: str


class Summary(TypedDict, total=False):
    """What a run returns, as JSON values. Larger scores are better, and one that is undefined is None."""

    kind: str  # The command, or "estimate".
    folder: str
    notes: list[str]
    best_params: dict[str, Any]
    evaluations: int
    fits: int  # Models trained by this call, and not found in the folder.
    # Of a run on a table.
    model: str
    metric: str
    protocol: str
    data: DataSummary
    validation_score: float | None
    test_score: float | None
    test_interval: list[float] | None
    test_accuracy: float  # Beside another metric.
    untuned_test_score: float | None
    gain_interval: list[float] | None
    confusion_matrix: list[list[int]]
    binary: dict[str, Any]  # Precision, recall, F1 and ROC AUC.
    test_outputs: dict[str, Any]  # The tested model's curves, rates at some thresholds, and calibration.
    importances: dict[str, float]  # The saved model's, as shares by column, the largest first.
    giveaways: list[dict[str, Any]]  # Columns that alone nearly give the label away, with their scores.
    # Of a search.
    strategy: str
    search_seconds: float
    failed: int
    first_failure: str | None
    effects: list[dict[str, Any]]
    interactions: list[dict[str, Any]]
    rows: int  # Of its array.
    strength: int
    grid_size: int
    runs: int
    defaults: bool  # Whether the library's were a candidate.
    stopped: int
    # Of a function.
    direction: str
    best_value: float  # As the function returned it.
    # Of a tune.
    final_rows: int  # That the saved model learned from, after the test.
    threshold: dict[str, Any]  # With `fpr`: the saved model's, and the tested model's rates at its own.
    coding: str  # Of the winner's categories.
    leaderboard: list[dict[str, Any]]  # A blend's best trials,
    blend: list[dict[str, Any]]  # and its members.
    # Of a comparison.
    strategies: list[dict[str, Any]]
    reference: str
    workers: int
    seconds: float  # Estimated to be left.
    # Of an ensemble.
    experiments: list[dict[str, Any]]
    shards: int
    vote: str
    single_params: dict[str, Any] | None
