"""Times generation by transformers, with the architecture of distilgpt2."""

import sys
import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel

clock, count = getattr(time, sys.argv[1]), int(sys.argv[2])
torch.manual_seed(0)
model = GPT2LMHeadModel(GPT2Config(n_layer=6)).eval()
prompt = torch.arange(8).unsqueeze(0)
model.generate(prompt, max_new_tokens=2, do_sample=False).tolist()
start = clock()
tokens = model.generate(prompt, min_new_tokens=count, max_new_tokens=count, do_sample=False)
print([(clock() - start) / count, tokens.tolist()])
