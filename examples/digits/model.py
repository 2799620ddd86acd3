import torch
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.conv = nn.Conv2d(width, width, 3, padding=1)
        self.drop = nn.Dropout(0.1)

    def forward(self, x):
        y = F.gelu(self.conv(x))
        y.mul_(0.5).clamp_(min=0)  # in place
        y += x
        return self.drop(y)


class Classifier(nn.Module):
    def __init__(self, width=8, classes=10):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, width, 3, padding=1), nn.BatchNorm2d(width))
        self.block = Block(width)
        self.head = nn.Linear(width * 5 * 3, classes)

    def forward(self, images):
        features = self.block(torch.relu(self.stem(images)))
        return self.head(features.view(features.size(0), -1))
