"""Records what Hugging Face's tokenizers (0.23.1) makes of mixed text, for TestAgreesWithReference.

    python generate.py             trains the small tokenizers here, and writes reference.gz
    python generate.py DIR COUNT   writes DIR/reference.gz for each DIR/*.json, with COUNT random texts
"""

import gzip
import json
import random
import struct
import sys
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders as D, models, trainers
from tokenizers import normalizers as N, pre_tokenizers as P, processors as T

TEXTS = [
    "Hello, world!",
    "The quick brown fox jumps over the lazy dog. It's 12345.67 miles; we'll say they'd DON'T, I'M 'ſ.",
    "你好İstanbul，世界！今天的天气很好。İ中İ文ı",
    "こんにちは、カタカナ ｶﾞｷﾞ 한국어 \u1112\u1161\u11ab \uac00\u11a8 ไทย น้ำ हिन्दी क्षि क़ مرحبا שָׁלוֹם",
    "Привет, мир! ΟΔΥΣΣΕΥΣ Straße ẞ ǅ Å ﬁne ＡＢＣ ½ ² Ⅷ ٣٤ ㍿ ™ …",
    "👍🏽 👨‍👩‍👧 🇹🇷 ❤️ 1️⃣ \U0001fae9 \U00020000\U0002b820 \U00010d50\u32ff \U00010041\u0301",
    "cafe\u0301 café a\u0323\u0302 a\u0302\u0323 \u0301\u0344x \u0bc6\u0bbe a\u1df6\u0323 e" + "\u0301\u0316" * 20,
    "  two  spaces\t\ttabs \n\n lines\r\n\r\n\u00a0\u2003\u3000\u2028\x85\x0b\x1c\u180e\u200b\ufeff\u00ad\0\x7f\ufffd end  ",
    "def f(x_1):\n    return {'a': [x**2, -1]}  # ``so'' --- http://a.b/c?d=e\n",
    "<s>[CLS] the <|end|>  <mask>  fox</s> <unk>[SEP]<|end| <0x41> ▁the ##s Ġ <s><s> a<tool>b  <tool>  FOX foxes",
    "", " ", "\n", "a", " a", "a" * 100, "a" * 101, "é" * 100, " " * 70 + "x", "the" * 40, "1234567890" * 3,
]
FRAGMENTS = [w for t in TEXTS[:10] for w in t.split(" ")] + sorted(set("".join(TEXTS)))

LLAMA3 = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
PATTERNS = [
    LLAMA3.replace("{1,3}", ""),
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'ll)?|\p{Lu}+|\d{2}|\s+(?!\S)",
    r" ?[^(\s|[.,!?…。，])]+|[\[\]\\-]",
    r"[一-龥a-f]++.|\P{L}?+\D(?=\s)|(t|th)e{1,}|o*+o",
]


def random_text(rng, special):
    def part():
        kind = rng.random()
        if kind < 0.5:
            return rng.choice(FRAGMENTS)
        if kind < 0.7:
            return rng.choice([" ", " ", " ", "  ", "\n", "\t", "\r\n", "'"])
        if kind < 0.76:
            return rng.choice(special)
        if kind < 0.78:
            return rng.choice(FRAGMENTS) * rng.randrange(2, 12)
        c = rng.randrange(*rng.choice([(0, 0x80), (0, 0x600), (0x300, 0x370), (0, 0x3400), (0, 0xD800), (0xE000, 0x20000)]))
        return chr(c)

    return "".join(part() for _ in range(rng.randrange(1, 16)))


def charsmap(rules):
    """Compiles SentencePiece's normaliser, with a block of the double array for each node."""
    units, strings = [0] * 256, bytearray()

    def place(at, label, rules):
        block = len(units)
        units.extend([0] * 256)
        units[at] = (at ^ block) << 10 | (b"" in rules) << 8 | label
        if b"" in rules:
            units[block] = 1 << 31 | len(strings)
            strings.extend(rules[b""].encode() + b"\0")
        for b in sorted({key[0] for key in rules if key}):
            place(block ^ b, b, {key[1:]: to for key, to in rules.items() if key[:1] == bytes([b])})

    place(0, 0, {key.encode(): to for key, to in rules.items()})
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + strings


def train():
    corpus = TEXTS[:5] * 2 + TEXTS[7:9] + ["the fox and the other foxes say hello to the world"] * 4
    spm = ["<unk>", "<s>", "</s>"] + [f"<0x{b:02X}>" for b in range(256)]

    def save(name, model, trainer, added=(), **parts):
        t = Tokenizer(model)
        for key, part in parts.items():
            setattr(t, key, part)
        t.train_from_iterator(corpus, trainer)
        t.add_tokens(list(added))
        file = json.loads(t.to_str())
        file["added_tokens"] = [a for a in file["added_tokens"] if not a["content"].startswith("<0x")]
        if name == "llama2":  # the older form
            file["model"]["merges"] = [" ".join(m) for m in file["model"]["merges"]]
        Path(name + ".json").write_text(json.dumps(file, ensure_ascii=False, separators=(",", ":")) + "\n")

    bos = T.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)])
    save("llama2", models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True),
         trainers.BpeTrainer(vocab_size=520, special_tokens=spm, limit_alphabet=90),
         normalizer=N.Sequence([N.Prepend("▁"), N.Replace(" ", "▁")]), post_processor=bos,
         decoder=D.Sequence([D.Replace("▁", " "), D.ByteFallback(), D.Fuse(), D.Strip(" ", 1, 0)]))
    save("llama3", models.BPE(ignore_merges=True),
         trainers.BpeTrainer(vocab_size=560, special_tokens=["<|end|>", "<s>"], initial_alphabet=P.ByteLevel.alphabet()),
         added=[AddedToken("<tool>", normalized=False), AddedToken("<tool>b", normalized=False), "天气 é"],
         pre_tokenizer=P.Sequence([P.Split(Regex(LLAMA3), "isolated"), P.ByteLevel(False, use_regex=False)]),
         post_processor=T.Sequence([T.ByteLevel(), bos]), decoder=D.ByteLevel())
    save("bert", models.WordPiece(unk_token="[UNK]"),
         trainers.WordPieceTrainer(vocab_size=400, special_tokens=["[UNK]", "[PAD]", "[CLS]", "[SEP]"]),
         normalizer=N.BertNormalizer(), pre_tokenizer=P.BertPreTokenizer(),
         post_processor=T.BertProcessing(("[SEP]", 3), ("[CLS]", 2)), decoder=D.WordPiece())
    rules = {"\n": " ", "\r": " ", "\x7f": "", "²": "2", "e\u0301": "é", "\u00a0": " "}
    save("unigram", models.Unigram(),
         trainers.UnigramTrainer(vocab_size=300, special_tokens=["<s>", "<pad>", "</s>", "<unk>"], unk_token="<unk>"),
         added=[AddedToken("<mask>", lstrip=True, special=True, normalized=False)],
         normalizer=N.Sequence([N.Precompiled(charsmap(rules)), N.Replace(Regex(" {2,}"), " ")]),
         pre_tokenizer=P.Metaspace(), post_processor=T.RobertaProcessing(("</s>", 2), ("<s>", 0)), decoder=D.Metaspace())


def variations(folder):
    """Yields a file's name, and parts to put in place of its own. A model's settings are merged."""
    def token(content, **flags):
        return dict(id=0, content=content, single_word=False, lstrip=False, rstrip=False, normalized=False, special=False) | flags

    def before_bytes(part):
        return P.Sequence([part, P.ByteLevel(False, use_regex=False)])

    for scheme, split in ("first", False), ("first", True), ("never", True):
        yield "llama2", dict(normalizer=None, pre_tokenizer=P.Metaspace("▁", scheme, split), decoder=D.Metaspace("▁", scheme))
    for model in dict(), dict(fuse_unk=False), dict(unk_token=None):
        yield "llama2", dict(model=dict(byte_fallback=False) | model, decoder=None)
    yield "llama2", dict(added_tokens=[token("fox", normalized=True), token("<s>", special=True, normalized=True)])
    for prefix in False, True:
        yield "llama3", dict(pre_tokenizer=P.ByteLevel(prefix), post_processor=None, model=dict(ignore_merges=False))
    for pattern in PATTERNS:
        yield "llama3", dict(pre_tokenizer=before_bytes(P.Split(Regex(pattern), "removed", True)))
    for behavior in "removed", "contiguous", "merged_with_previous", "merged_with_next":
        for invert in False, True:
            # Each piece gains a space, which shows where it begins.
            yield "llama3", dict(pre_tokenizer=P.Sequence([P.Split(Regex("[aeo.]"), behavior, invert), P.ByteLevel(True, use_regex=False)]))
    for part in P.Whitespace(), P.WhitespaceSplit(), P.Digits(True), P.Digits(False), P.Punctuation("contiguous"):
        yield "llama3", dict(pre_tokenizer=P.Sequence([part, P.ByteLevel(True, use_regex=False)]))
    for part in (N.NFC(), N.NFD(), N.NFKC(), N.NFKD(), N.Lowercase(), N.StripAccents(), N.Strip(True, False), N.Strip(False, True),
                 N.BertNormalizer(), N.BertNormalizer(False, False, False, True), N.BertNormalizer(lowercase=False)):
        yield "llama3", dict(normalizer=part)
    yield "llama3", dict(normalizer=N.Lowercase(), added_tokens=[
        token("Fox", normalized=True, single_word=True), token("<tool>", rstrip=True), token("<mask>", lstrip=True, rstrip=True), token("\n")])
    yield "bert", dict(decoder=D.WordPiece(cleanup=False), model=dict(max_input_chars_per_word=5))
    for strategy, side, pad in ("LongestFirst", "Left", "BatchLongest"), ("OnlyFirst", "Right", {"Fixed": 50}), ("OnlySecond", "Right", "BatchLongest"):
        yield "bert", dict(
            truncation=dict(direction=side, max_length=40, strategy=strategy, stride=0),
            padding=dict(strategy=pad, direction=side, pad_to_multiple_of=8, pad_id=1, pad_type_id=2, pad_token="[PAD]"))
    vocab = json.loads((folder / "unigram.json").read_text())["model"]["vocab"][:80] + [[f"<0x{b:02X}>", 0.0] for b in range(0xF0)]
    yield "unigram", dict(model=dict(vocab=vocab, byte_fallback=True))
    # The order of these tokens in a run is a tie, which the last bits of the scores break.
    rng = random.Random(2)
    ties = [[unit * n, -9 - rng.random()] for unit in ("a", "é", "the", "1234567890") for n in (1, 2, 7)]
    yield "unigram", dict(model=dict(vocab=vocab[:4] + ties))


def record(path, parts, texts, rng):
    file = json.loads(path.read_text())
    parts = {k: v if isinstance(v, (dict, list, type(None))) else json.loads(v.__getstate__()) for k, v in parts.items()}
    t = Tokenizer.from_str(json.dumps(file | parts | dict(model=file["model"] | parts.get("model", {}))))
    suite = dict(file=path.name, parts=parts, size=max(t.get_vocab().values()) + 1, batches=[], decodings=[])

    own, padding = t.truncation, t.padding
    t.no_padding()
    t.no_truncation()
    lengths = [len(e) for e in t.encode_batch_fast(texts[:100], add_special_tokens=False)]
    if own:
        t.enable_truncation(**own)
    if padding:
        t.enable_padding(**padding)
    else:
        t.enable_padding(pad_id=next((i for i in map(t.token_to_id, ["[PAD]", "<pad>"]) if i is not None), 0))
    for i in range(8 if not parts or "truncation" in parts or "post_processor" in parts else 0):
        limit = [None, 12, 17][i % 3] if "truncation" not in parts else None
        if limit:
            t.enable_truncation(limit)
        rows = [[rng.randrange(len(texts)) for _ in range(1 + i % 2)] for _ in range(2)]
        if t.truncation:
            # The reference stops counting at the limit, so it cannot tell the longer of two texts that pass it.
            short = [j for j, n in enumerate(lengths) if n < t.truncation["max_length"]]
            for row in rows[: 2 * (i % 2)]:
                row[rng.randrange(2)] = rng.choice(short)
        batch = dict(rows=rows, limit=limit, bare=i >= 6)
        try:
            inputs = [texts[r[0]] if len(r) == 1 else (texts[r[0]], texts[r[1]]) for r in rows]
            out = t.encode_batch(inputs, add_special_tokens=not batch["bare"])
            batch |= dict(ids=sum((e.ids for e in out), []), mask=sum((e.attention_mask for e in out), []), types=sum((e.type_ids for e in out), []))
        except Exception as e:
            if "Truncation error" not in str(e):
                raise
            batch["fails"] = True
        suite["batches"].append(batch)
        if own:
            t.enable_truncation(**own)
        else:
            t.no_truncation()

    t.no_padding()
    t.no_truncation()
    suite["ids"] = [e.ids for e in t.encode_batch_fast(texts)]
    if not parts or "decoder" in parts or "added_tokens" in parts:
        # The reference forgets that a token is special if its normaliser changes it.
        special = {i for i, token in t.get_added_tokens_decoder().items() if token.special}
        shuffled = [[rng.randrange(suite["size"] + 3) for _ in range(8)] for _ in texts]
        for ids in suite["ids"] + shuffled:
            suite["decodings"].append(dict(ids=ids, text=t.decode([i for i in ids if i not in special]), special=t.decode(ids, False)))
    if not parts:
        t.encode_special_tokens = True
        suite["literal"] = [e.ids for e in t.encode_batch_fast(texts, add_special_tokens=False)]
    return suite


def main():
    rng = random.Random(1)
    folder, count = (Path(sys.argv[1]), int(sys.argv[2])) if sys.argv[1:] else (Path(), 20)
    if not sys.argv[1:]:
        train()
    files = sorted(folder.glob("*.json"))
    special = [a["content"] for f in files for a in json.loads(f.read_text())["added_tokens"][:20]]
    texts = TEXTS + [random_text(rng, special) for _ in range(count)]
    if sys.argv[1:]:
        texts += ["a" * 20000, "你好" * 5000, " " * 9000 + "x", " \n" * 4000, "e" + "\u0301\u0316" * 3000]
    jobs = [(f, {}) for f in files]
    if (folder / "unigram.json").exists():
        jobs += [(folder / (name + ".json"), parts) for name, parts in variations(folder)]
    result = dict(texts=texts, suites=[record(f, parts, texts, rng) for f, parts in jobs])
    level = 1 if sys.argv[1:] else 9
    (folder / "reference.gz").write_bytes(gzip.compress(json.dumps(result, ensure_ascii=False).encode(), level, mtime=0))


if __name__ == "__main__":
    main()
