"""Times generation by karpathy/nanoGPT's `model`, which lies beside this, at distilgpt2's size."""

import sys
import time

import torch
from model import GPT, GPTConfig

clock, count = getattr(time, sys.argv[1]), int(sys.argv[2])
torch.manual_seed(0)
model = GPT(GPTConfig(vocab_size=50257, n_layer=6)).eval()
prompt = torch.arange(8).unsqueeze(0)
model.generate(prompt, 2, top_k=1).tolist()
start = clock()
tokens = model.generate(prompt, count, top_k=1).tolist()
print([(clock() - start) / count, tokens])
