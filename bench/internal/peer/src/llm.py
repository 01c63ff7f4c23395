"""Follows serve.py. Saves a Llama with random weights, and then checks our tokens and times a prompt.

The first request has the model's config and a folder. The second has a prompt and our greedy continuation. It is
answered with how far each of our tokens is below the likeliest, and the peer's own errors, both by float32's logits.
"""
import copy

import transformers

torch.manual_seed(1)
torch.set_grad_enabled(False)


class Llama:
    def save(self, request):
        with device:
            self.model = transformers.AutoModelForCausalLM.from_config(
                transformers.LlamaConfig(**request["Config"]), dtype=TYPES[request["Type"]], attn_implementation="sdpa").eval()
        self.model.save_pretrained(request["Folder"])
        return None, False, None

    def logits(self, ids, last):
        """Is the model's forward pass without its mask, which under capture it would build in full, and so lose FlashAttention."""
        body = self.model.model
        x = body.embed_tokens(ids)
        angles = body.rotary_emb(x, torch.arange(ids.shape[1], device=device)[None])
        for layer in body.layers:
            x = layer(x, position_embeddings=angles)
        return self.model.lm_head(body.norm(x[0, -last:]))

    def judge(self, request):
        prompt, ours = (torch.tensor([request[part]], device=device) for part in ("Prompt", "Ours"))
        text, count = torch.cat([prompt, ours[:, :-1]], 1), ours.shape[1]
        want = copy.deepcopy(self.model).float()(text, logits_to_keep=count, use_cache=False).logits[0].double()
        answer = verdict([], [], [])
        answer["Theirs"] = [errors(self.logits(text, count), want)]
        shortfall = (want.amax(1) - want.gather(1, ours.T)[:, 0]) / want.square().mean().sqrt()
        answer["Ours"] = [{"Mean": shortfall.mean().item(), "Worst": shortfall.max().item()}]
        answer["Version"] += f", transformers {transformers.__version__}"
        self.logits(prompt, 1)  # which chooses its kernels before any capture
        return lambda: self.logits(prompt, 1).argmax(), True, answer


llama = Llama()
serve(lambda request: llama.save(request) if "Folder" in request else llama.judge(request))
