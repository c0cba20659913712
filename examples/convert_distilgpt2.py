"""Convert distilgpt2: split the fused attention weights, transpose, quantise to int8 and tie the output head.

    python examples/convert_distilgpt2.py OUT.safetensors   # Downloads the model, converts it and checks the result.
    python -m sot convert examples/convert_distilgpt2.py:convert model.safetensors OUT.safetensors

The first form needs huggingface_hub and safetensors.
"""

import sys

import numpy as np

import sot


def quantised(name, weight):
    """int8 values, and a scale for each row."""
    scale = np.maximum(np.abs(weight).max(axis=1, keepdims=True) / 127, 1e-12)
    return {f"{name}.weight": np.rint(weight / scale).astype(np.int8), f"{name}.scale": scale[:, 0]}


def convert(params):
    out = {}
    for key, value in params.items():
        layer, _, kind = key.removeprefix("transformer.").rpartition(".")
        if layer.endswith(".attn"):
            continue  # The causal mask, which is no weight.
        if layer.endswith("c_attn"):
            for letter, part in zip("qkv", np.split(value, 3, axis=-1), strict=True):
                name = layer.replace("c_attn", letter)
                out |= quantised(name, part.T) if kind == "weight" else {f"{name}.bias": part}
        elif layer.endswith(("c_proj", "c_fc")) and kind == "weight":
            out |= quantised(layer, value.T)
        elif layer == "wte":
            out |= quantised(layer, value)
        else:
            out[f"{layer}.{kind}"] = value
    out["lm_head.weight"], out["lm_head.scale"] = out["wte.weight"], out["wte.scale"]
    return out


def main(dst):
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    src = hf_hub_download("distilbert/distilgpt2", "model.safetensors")
    sot.checkpoint.transform(convert, src, dst)

    got, want = load_file(dst), convert(load_file(src))
    assert got.keys() == want.keys()
    for key in want:
        np.testing.assert_array_equal(got[key], want[key], strict=True, err_msg=key)
    print(f"{dst}: {len(got)} tensors, equal to the eager result")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
