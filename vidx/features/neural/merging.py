"""Token merging (Bolya and others, ICLR 2023): patches that have become alike go on as one, which saves their work."""

from vidx.features.neural.graph import Graph, Value


def merge_tokens(graph: Graph, tokens: str, sizes: Value, count: int, fewer: int) -> tuple[str, str]:
    """The tokens with `fewer` of the even ones merged into odd ones, and how many patches each then stands for.

    Pairs are chosen by Ward's criterion on the tokens themselves. The paper's cosine between attention keys moves
    SigLIP's vectors over half as far again for the same saving.
    """
    even, odd = list(range(0, count, 2)), list(range(1, count, 2))
    left, right = graph("Gather", tokens, even), graph("Gather", tokens, odd)

    def of_pairs(each: str) -> str:
        return graph("Add", graph("Gather", each, even), graph("Transpose", graph("Gather", each, odd)))

    squares = of_pairs(graph("ReduceSumSquare", tokens, [1]))
    distances = graph("Gemm", left, right, squares, alpha=-2.0, transB=1)
    costs = graph("Div", distances, of_pairs(graph("Reciprocal", sizes)))
    _, cheapest_first = graph.several(2, "TopK", graph("ReduceMin", costs, [1], keepdims=0), [len(even)], largest=0)
    merged, kept = graph.several(2, "Split", cheapest_first, [fewer, len(even) - fewer])
    partners = graph("Gather", graph("ArgMin", costs, axis=1), merged)

    def summed(rows: Value) -> str:
        moved, staying = (graph("Gather", rows, graph("Gather", even, chosen)) for chosen in (merged, kept))
        grown = graph("ScatterND", graph("Gather", rows, odd), partners, moved, reduction="add")
        return graph("Concat", staying, grown, axis=0)

    new_sizes = summed(sizes)
    return graph("Div", summed(graph("Mul", tokens, sizes)), new_sizes), new_sizes
