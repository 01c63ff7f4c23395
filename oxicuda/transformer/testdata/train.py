"""Trains the two models here to recite a few sentences, and records what transformers generates with the larger.

Run it in this folder, with torch, transformers and tokenizers.
"""
import json
import os

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, processors
from transformers import LlamaConfig, LlamaForCausalLM

SENTENCES = [
    "The cat sat on the mat, and then it slept.",
    "The dog ran to the café, and then it ate.",
    "In Japan a cat is 猫, and a dog is 犬.",
    "One two three four five six seven eight nine ten, and then ten nine eight seven six five four three two one.",
]

# A word is a token, and a character outside ASCII is a token for each byte.
words = sorted({"▁" + "".join(c for c in w if c.isascii() and c.isalpha()) for s in SENTENCES for w in s.split()})
merges = sorted({(w[:i], w[i]) for w in words for i in range(1, len(w))}, key=lambda m: (len(m[0]), m))
tokens = ["<unk>", "<s>", "</s>", ",", "."] + [f"<0x{b:02X}>" for b in sorted(set("é猫犬".encode()))]
tokens += sorted(set("".join(words))) + [a + b for a, b in merges]
tokenizer = Tokenizer(models.BPE({t: i for i, t in enumerate(tokens)}, merges, unk_token="<unk>", byte_fallback=True))
tokenizer.add_special_tokens(tokens[:3])
tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 1)])
tokenizer.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), decoders.Strip(" ", 1, 0)])


def train(folder, sentences, vocabulary):
    torch.manual_seed(0)
    model = LlamaForCausalLM(LlamaConfig(
        vocab_size=vocabulary, hidden_size=32, intermediate_size=32, num_hidden_layers=1, num_attention_heads=2,
        num_key_value_heads=1, max_position_embeddings=64, tie_word_embeddings=True, bos_token_id=1, eos_token_id=2))
    texts = [torch.tensor(tokenizer.encode(s).ids + [2]) for s in sentences]
    labels = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True, padding_value=-100)
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(300):
        optimizer.zero_grad()
        model(labels.clamp(min=0), labels=labels).loss.backward()
        optimizer.step()
    model.save_pretrained(folder)
    return model.eval()


torch.set_num_threads(1)
train("draft", SENTENCES[1:3], len(tokens))  # it knows half, and its table has no padding
os.remove("draft/generation_config.json")
model = train("reciter", SENTENCES, len(tokens) + 3)
tokenizer.save("reciter/tokenizer.json", pretty=False)

cases = []
for prompt, penalty in [("In Japan", 1.0), ("One two three four five six seven eight nine ten, and then ten nine eight", 1.0), ("The cat sat on the mat, and then it slept. The cat", 9.0)]:
    ids = tokenizer.encode(prompt).ids
    out = model.generate(torch.tensor([ids]), max_new_tokens=20, repetition_penalty=penalty)[0].tolist()
    cases.append({"prompt": prompt, "penalty": penalty, "prompt_ids": ids, "greedy_ids": out[len(ids):], "text": tokenizer.decode(out)})
with open("reciter/expected.json", "w") as f:
    json.dump(cases, f, ensure_ascii=False)
