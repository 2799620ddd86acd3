"""Times the training step of milesial/Pytorch-UNet, whose `unet` and `utils` lie beside this."""

import statistics
import sys
import time

import torch
import torch.nn.functional as F
from unet import UNet
from utils.dice_score import dice_loss

clock, size, steps = getattr(time, sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
torch.manual_seed(0)
model = UNet(3, 2)
optimizer = torch.optim.RMSprop(model.parameters(), 1e-5, weight_decay=1e-8, momentum=0.999)
images, masks = torch.rand(1, 3, size, size), torch.randint(2, (1, size, size))

seconds = []
for _ in range(steps):
    start = clock()
    scores = model(images)
    wanted = F.one_hot(masks, 2).permute(0, 3, 1, 2).float()
    loss = F.cross_entropy(scores, masks) + dice_loss(F.softmax(scores, 1), wanted, True)
    optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    loss.item()
    seconds.append(clock() - start)
print(statistics.median(seconds[1:]))
