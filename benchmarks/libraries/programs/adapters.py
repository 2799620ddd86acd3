"""Trains, saves, loads and merges peft's LoRA and DoRA on a small language model."""

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

torch.manual_seed(0)
sizes = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
LlamaForCausalLM(LlamaConfig(vocab_size=20, **sizes)).save_pretrained("base")
tokens = torch.randint(1, 20, (2, 6))
for use_dora in (False, True):
    config = LoraConfig(task_type="CAUSAL_LM", r=2, lora_dropout=0.1, use_dora=use_dora)
    model = get_peft_model(AutoModelForCausalLM.from_pretrained("base"), config)
    optimizer = torch.optim.AdamW(model.train().parameters(), lr=0.05)
    for _ in range(3):
        loss = model(input_ids=tokens, labels=tokens).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print("result", loss.item())
    model.eval().save_pretrained("adapter")
    loaded = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained("base"), "adapter")
    print(
        "result",
        *loaded.generate(input_ids=tokens[:1, :2], max_new_tokens=4, pad_token_id=0)[0].tolist(),
    )
    print("result", *loaded.merge_and_unload()(tokens).logits[0, -1].tolist())
