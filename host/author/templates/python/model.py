"""Fits a straight line to weights, by least squares."""

from statistics import linear_regression

from fieldlake_sdk import Column, Problem, Table, model


@model(
    tables={
        "summary": "From training: the line's `slope` and `intercept`.",
        "": "From predicting: `predicted`, the weight for each row's `reading`.",
    }
)
class Line:
    """Making one trains it. It is kept by `pickle`."""

    def __init__(self, table: Table) -> None:
        pairs = zip(table.numbers("reading"), table.numbers("weight"), strict=True)
        points = [(x, y) for x, y in pairs if x is not None and y is not None]
        if len({x for x, _ in points}) < 2:
            raise Problem("too-few-rows", "a line needs two different readings")
        self.slope, self.intercept = linear_regression([x for x, _ in points], [y for _, y in points])

    def evaluate(self) -> dict[str, Table]:
        return {"summary": Table(slope=[self.slope], intercept=[self.intercept])}

    def predict(self, table: Table) -> Table:
        weights = [None if x is None else self.intercept + self.slope * x for x in table.numbers("reading")]
        return Table(predicted=Column(weights, "float64"))
