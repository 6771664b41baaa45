"""The two halves of SigLIP base, and of SigLIP 2 base, as ONNX graphs made from the publisher's weights.

Each takes one picture or one text. So no vector depends on what else was embedded with it.
"""

from collections.abc import Callable

import numpy as np

from vidx.features.neural.graph import Graph, Value
from vidx.features.neural.merging import merge_tokens
from vidx.features.neural.siglip_shape import HEADS, LAYERS, PATCH, PATCHES, TEXT_TOKENS, WIDTH

Weights = Callable[[str], np.ndarray]

# How many tokens fewer go on after the attention of these layers. Earlier merging costs far more accuracy.
_MERGES = {6: 32, 9: 56}


def picture_graph(weights: Weights, is_int8: bool) -> bytes:
    """It takes the patches as rows, each with its pixels' red, green and blue from -1 to 1."""
    tower = _Tower(weights, "vision_model", is_int8)
    graph, own = tower.graph, tower.weights
    patching = own("embeddings.patch_embedding.weight").transpose(0, 2, 3, 1).reshape(WIDTH, -1)
    offsets = own("embeddings.patch_embedding.bias") + own("embeddings.position_embedding.weight")
    tokens, count = graph("Gemm", "input", patching, offsets, transB=1), PATCHES
    sizes: Value = np.ones((count, 1), np.float32)
    for layer in range(LAYERS):
        # A merged token draws as much attention as its patches would have.
        bias = graph("Expand", graph("Transpose", graph("Log", sizes)), [1, 1, count, count]) if count < PATCHES else ""
        tokens = tower.attend(tokens, f"encoder.layers.{layer}", bias)
        if is_int8 and layer in _MERGES:
            tokens, sizes = merge_tokens(graph, tokens, sizes, count, _MERGES[layer])
            count -= _MERGES[layer]
        tokens = tower.feed_forward(tokens, f"encoder.layers.{layer}", "layer_norm2")
    tower.is_int8 = False  # the rest works on one token
    pooled = tower.linear(_pool(tower, tower.normalise(tokens, "post_layernorm"), sizes), "head.attention.out_proj")
    return graph.serialised({"input": [PATCHES, 3 * PATCH**2]}, tower.feed_forward(pooled, "head", "layernorm"))


def text_graph(weights: Weights, is_int8: bool) -> bytes:
    """It takes the tokens' embeddings, since their table is most of the model and a text needs few of its rows."""
    tower = _Tower(weights, "text_model", is_int8)
    tokens = tower.graph("Add", "input", tower.weights("embeddings.position_embedding.weight"))
    for layer in range(LAYERS):
        tokens = tower.attend(tokens, f"encoder.layers.{layer}")
        if layer == LAYERS - 1:  # the vector comes from the last token alone
            tokens, tower.is_int8 = tower.graph("Gather", tokens, [TEXT_TOKENS - 1]), False
        tokens = tower.feed_forward(tokens, f"encoder.layers.{layer}", "layer_norm2")
    vector = tower.linear(tower.normalise(tokens, "final_layer_norm"), "head")
    return tower.graph.serialised({"input": [TEXT_TOKENS, WIDTH]}, vector)


class _Tower:
    """A transformer's parts, on a matrix with a row for each token."""

    def __init__(self, weights: Weights, prefix: str, is_int8: bool) -> None:
        self.graph, self.is_int8 = Graph(), is_int8
        self.weights: Weights = lambda name: weights(f"{prefix}.{name}").astype(np.float32)

    def attend(self, tokens: str, layer: str, bias: str = "") -> str:
        projections = (f"{layer}.self_attn.{each}_proj" for each in "qkv")
        together = self.graph(
            "Unsqueeze", self.linear(self.normalise(tokens, f"{layer}.layer_norm1"), *projections), [0]
        )
        queries_keys_values = self.graph.several(3, "Split", together, axis=2, num_outputs=3)
        mixed = self.graph("MultiHeadAttention", *queries_keys_values, "", "", bias, num_heads=HEADS)
        return self.graph("Add", tokens, self.linear(self.graph("Squeeze", mixed, [0]), f"{layer}.self_attn.out_proj"))

    def feed_forward(self, tokens: str, layer: str, norm: str) -> str:
        hidden = self.graph("FastGelu", self.linear(self.normalise(tokens, f"{layer}.{norm}"), f"{layer}.mlp.fc1"))
        return self.graph("Add", tokens, self.linear(hidden, f"{layer}.mlp.fc2"))

    def normalise(self, tokens: str, name: str) -> str:
        scale, shift = self.weights(f"{name}.weight"), self.weights(f"{name}.bias")
        return self.graph("LayerNormalization", tokens, scale, shift, epsilon=1e-6)

    def linear(self, tokens: str, *names: str) -> str:
        """Several layers give their results side by side."""
        graph = self.graph
        matrix, bias = (
            np.concatenate([self.weights(f"{name}.{part}") for name in names]) for part in ("weight", "bias")
        )
        if not self.is_int8:
            return graph("Gemm", tokens, matrix, bias, transB=1)
        steps = _steps(matrix)
        # The operator has one scale for all tokens, and a few tokens are hundreds of times as large as the rest.
        peaks = graph("Max", graph("ReduceMax", graph("Abs", tokens), [1]), np.array(1e-9, np.float32))
        rounded = np.round(matrix.T / steps).astype(np.int8)
        product = graph("DynamicQuantizeMatMul", graph("Div", tokens, peaks), rounded, steps)
        return graph("Add", graph("Mul", product, peaks), bias)


def _steps(matrix: np.ndarray) -> np.ndarray:
    """Each row's unit in 8 bits. AVX2 adds the products of two neighbours in 16 bits, which must not overflow."""
    pairs = np.abs(matrix[:, ::2] + matrix[:, 1::2])
    return np.asarray(np.maximum(np.maximum(np.abs(matrix).max(axis=1), pairs.max(axis=1)), 1e-9) / 127)


def _pool(tower: _Tower, tokens: str, sizes: Value) -> str:
    """Attention with one fixed query. Its product with the keys' matrix is made beforehand, so no key is computed."""
    graph, own = tower.graph, tower.weights
    to_queries, to_keys, to_values = own("head.attention.in_proj_weight").reshape(3, HEADS, -1, WIDTH)
    query_bias, _, value_bias = own("head.attention.in_proj_bias").reshape(3, HEADS, -1)
    queries = (to_queries @ own("head.probe").ravel() + query_bias) / np.float32(np.sqrt(WIDTH // HEADS))
    probes, log_sizes = np.einsum("hd,hdw->hw", queries, to_keys), graph("Transpose", graph("Log", sizes))
    attention = graph("Softmax", graph("Gemm", probes, tokens, log_sizes, transB=1), axis=1)
    means = graph("Unsqueeze", graph("MatMul", attention, tokens), [1])
    values = graph("MatMul", means, np.ascontiguousarray(to_values.transpose(0, 2, 1)))
    return graph("Add", graph("Reshape", values, [1, WIDTH]), value_bias.ravel())
