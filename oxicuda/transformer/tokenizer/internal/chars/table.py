"""Writes table.txt by asking Hugging Face's tokenizers about every character.

Run it in this folder, with tokenizers 0.23.1.
"""

from tokenizers import Regex, normalizers as N, pre_tokenizers as P

CATEGORIES = "Cn Cc Cf Co Ll Lm Lo Lt Lu Mc Me Mn Nd Nl No Pc Pd Pe Pf Pi Po Ps Sc Sk Sm So Zl Zp Zs".split()
CHARS = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
ALL = "".join(CHARS)


def changes(normalizer, form="{}"):
    """Maps each character to what becomes of it, where that is something else."""
    chars = [c for c in CHARS if c != "\n"]
    texts = [form.format(c) for c in chars]
    results = normalizer.normalize_str("\n".join(texts)).split("\n")
    return {c: r for c, t, r in zip(chars, texts, results, strict=True) if t != r}


def isolated(pre_tokenizer, filler):
    pieces = pre_tokenizer.pre_tokenize_str(filler + filler.join(CHARS) + filler)
    return {p for p, _ in pieces if len(p) == 1}


def removed(normalizer):
    return set(CHARS) - set(normalizer.normalize_str(ALL))


category = {}
for name in CATEGORIES[1:]:
    category.update(dict.fromkeys(N.Replace(Regex(r"\P{%s}+" % name), "").normalize_str(ALL), name))
lower = changes(N.Lowercase())
flags = [  # in the order of the constants in chars.go
    isolated(P.Whitespace(), "!!"),
    isolated(P.Digits(True), "aa"),
    isolated(P.Punctuation(), "aa"),
    {c for c in removed(N.BertNormalizer(True, False, False, False)) if not N.BertNormalizer(True, False, False, False).normalize_str(c)},
    {c for c, r in changes(N.BertNormalizer(False, False, True, False)).items() if not r},
    removed(N.StripAccents()),
    changes(N.NFKD(), "\u0345{}").keys() | changes(N.NFKD(), "{}\u0334").keys(),
]

with open("table.txt", "w") as out:
    out.write("# Written by table.py. Each run of characters: its first, category, flags, and distance to lower case.\n")
    last = None
    for c in CHARS:
        bits = sum(1 << i for i, members in enumerate(flags) if c in members)
        row = category.get(c, "Cn"), bits, ord(lower.get(c, c)[0]) - ord(c)
        if row != last:
            out.write("%x %s %x %x\n" % (ord(c), *row))
        last = row
