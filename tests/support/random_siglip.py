"""A SigLIP photo tower with random weights, in the layout of the Hugging Face hub."""

import json

import numpy as np
import safetensors.numpy


def write_random_siglip(folder, width=768, layers=12, shards=1):
    rng, shapes = np.random.default_rng(0), {}

    def layer(name, *shape):
        shapes.update({f"{name}.weight": shape, f"{name}.bias": shape[:1]})

    for block in "head", *(f"encoder.layers.{n}" for n in range(layers)):
        layer(f"{block}.mlp.fc1", 4 * width, width)
        layer(f"{block}.mlp.fc2", width, 4 * width)
        if block != "head":
            for name in "q_proj", "k_proj", "v_proj", "out_proj":
                layer(f"{block}.self_attn.{name}", width, width)
            layer(f"{block}.layer_norm1", width)
            layer(f"{block}.layer_norm2", width)
    layer("embeddings.patch_embedding", width, 3, 16, 16)
    layer("head.attention.out_proj", width, width)
    layer("post_layernorm", width)
    layer("head.layernorm", width)
    shapes["embeddings.position_embedding.weight"], shapes["head.probe"] = (
        (196, width),
        (1, 1, width),
    )
    shapes["head.attention.in_proj_weight"] = 3 * width, width
    shapes["head.attention.in_proj_bias"] = (3 * width,)
    weights = {
        f"vision_model.{name}": 0.02 * rng.standard_normal(shape, np.float32)
        + np.float32("norm" in name and "weight" in name)
        for name, shape in shapes.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    for shard in range(shards):
        name = f"model-{shard + 1:05d}-of-{shards:05d}" if shards > 1 else "model"
        safetensors.numpy.save_file(
            dict(list(weights.items())[shard::shards]), folder / f"{name}.safetensors"
        )
    sizes = {"hidden_size": width, "intermediate_size": 4 * width, "num_hidden_layers": layers}
    config = {"model_type": "siglip", "vision_config": sizes | {"num_attention_heads": width // 64}}
    photos = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "resample": 3}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "preprocessor_config.json").write_text(json.dumps(photos))
    return folder
