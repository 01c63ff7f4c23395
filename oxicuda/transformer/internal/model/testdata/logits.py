"""Writes logits.json: what transformers makes of some small models, in float64.

The weights and the tokens are hashes, which reference_test.go computes too.
"""
import json
import pathlib
import zlib

import torch
import transformers

TOKENS, POSITIONS = 44, [0, 18, 30, 33, 38, 43]
SMALL = dict(vocab_size=37, hidden_size=64, intermediate_size=128, num_hidden_layers=2, num_attention_heads=4,
             num_key_value_heads=2, max_position_embeddings=64, rms_norm_eps=0.01)
CONFIGS = {
    "llama2": dict(model_type="llama", num_key_value_heads=None, rope_scaling=None, torch_dtype="float16"),
    "llama3": dict(model_type="llama", tie_word_embeddings=True, rope_theta=500.0, rope_scaling=dict(
        rope_type="llama3", factor=8.0, low_freq_factor=1.0, high_freq_factor=4.0, original_max_position_embeddings=32)),
    "linear": dict(model_type="llama", attention_bias=True, mlp_bias=True, rope_scaling=dict(type="linear", factor=4.0)),
    "odd": dict(model_type="llama", hidden_size=18, intermediate_size=21, num_attention_heads=3, num_key_value_heads=1, rope_parameters=dict(
        rope_type="yarn", rope_theta=50.0, factor=2.0, beta_fast=4, beta_slow=0.5, truncate=False, mscale=2.0, mscale_all_dim=0.5)),
    "mistral": dict(model_type="mistral", sliding_window=7, rope_parameters=dict(rope_type="default", rope_theta=100.0)),
    "qwen2": dict(model_type="qwen2", use_sliding_window=True, sliding_window=20, max_window_layers=1,
                  rope_scaling=dict(type="yarn", factor=4.0, original_max_position_embeddings=256)),
    "qwen3": dict(model_type="qwen3", head_dim=32, use_sliding_window=True, sliding_window=5,
                  layer_types=["sliding_attention", "full_attention"], tie_word_embeddings=True),
}


def draw(seed, i):
    x = (seed + i * 0x9E3779B9) & 0xFFFFFFFF
    for _ in range(2):
        x = (x ^ x >> 16) * 0x45D9F3B & 0xFFFFFFFF
    return x ^ x >> 16


def weights(name, shape):
    seed = zlib.crc32(name.encode())
    codes = (draw(seed, torch.arange(shape.numel())) % 255 - 127).double().reshape(shape)
    if len(shape) == 1:
        return 1 + torch.floor(codes / 4) / 64 if "norm" in name else codes / 256
    codes[:, 0] = 127
    steps = 1 + draw(seed + 1, torch.arange(shape[0])) % 2
    return codes * steps[:, None] / 2 ** (6 + shape[1].bit_length() // 2 + ("q_proj" in name))


cases = {}
for case, own in CONFIGS.items():
    config = SMALL | own
    model = transformers.AutoModelForCausalLM.from_config(
        transformers.AutoConfig.for_model(**json.loads(json.dumps(config))), attn_implementation="eager").double().eval()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.copy_(weights(name, parameter.shape))
        logits = model(draw(0, torch.arange(TOKENS))[None] % config["vocab_size"]).logits[0]
    cases[case] = dict(config=config, logits={at: [round(x, 6) for x in logits[at].tolist()] for at in POSITIONS})
lines = (f"{json.dumps(case)}: {json.dumps(value)}" for case, value in cases.items())
pathlib.Path(__file__).with_name("logits.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
