"""Times a step of a small convolutional GAN in PyTorch. Its port needs the tape."""

import statistics
import sys
import time

import torch
from torch import nn


class Generator(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.ConvTranspose2d(32, 64, 4, 1, 0, bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.ConvTranspose2d(64, 32, 4, 2, 1, bias=False),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            nn.ConvTranspose2d(32, 3, 4, 2, 1, bias=False),
            nn.Tanh(),
        )

    def forward(self, noise):
        return self.layers(noise)


class Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(3, 32, 4, 2, 1, bias=False),
            nn.LeakyReLU(0.2),
            nn.Conv2d(32, 64, 4, 2, 1, bias=False),
            nn.BatchNorm2d(64),
            nn.LeakyReLU(0.2),
            nn.Conv2d(64, 1, 4, 1, 0, bias=False),
        )

    def forward(self, images):
        return self.layers(images).view(-1)


generator, critic, criterion = Generator(), Critic(), nn.BCEWithLogitsLoss()
for_generator = torch.optim.Adam(generator.parameters(), 2e-4, (0.5, 0.999))
for_critic = torch.optim.Adam(critic.parameters(), 2e-4, (0.5, 0.999))
real, noise = torch.randn(32, 3, 16, 16), torch.randn(32, 32, 1, 1)
ones, zeros = torch.ones(32), torch.zeros(32)

seconds = []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    for_critic.zero_grad()
    fake = generator(noise)
    (criterion(critic(real), ones) + criterion(critic(fake.detach()), zeros)).backward()
    for_critic.step()
    for_generator.zero_grad()
    loss = criterion(critic(fake), ones)
    loss.backward()
    for_generator.step()
    loss.item()
    seconds.append(time.perf_counter() - start)
print(statistics.median(seconds[3:]))
