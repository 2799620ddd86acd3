"""Trains a GAN with manual optimization, and a linear model with Fabric."""

import lightning
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as judged
from torch.utils.data import DataLoader


class GAN(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.automatic_optimization = False
        self.generator = nn.Sequential(nn.Linear(4, 8), nn.LeakyReLU(0.2), nn.Linear(8, 2))
        self.critic = nn.Sequential(nn.Linear(2, 8), nn.LeakyReLU(0.2), nn.Linear(8, 1))

    def training_step(self, real):
        noise = torch.randn(len(real), 4).type_as(real)
        ones = torch.ones(len(real), 1, device=self.device)
        for is_critic, optimizer in enumerate(self.optimizers()):
            self.toggle_optimizer(optimizer)
            loss = judged(self.critic(self.generator(noise)), ones - is_critic)
            if is_critic:
                loss = loss + judged(self.critic(real), ones)
            self.manual_backward(loss)
            optimizer.step()
            optimizer.zero_grad()
            self.untoggle_optimizer(optimizer)
            print("result", loss.item())

    def configure_optimizers(self):
        return [torch.optim.Adam(part.parameters(), 0.01) for part in self.children()], []


lightning.seed_everything(0)
trainer = lightning.Trainer(max_epochs=2, logger=False, enable_checkpointing=False)
trainer.fit(GAN(), DataLoader(torch.randn(24, 2) + 2, 8))

fabric, model = lightning.Fabric(accelerator="cpu"), nn.Linear(2, 1)
model, optimizer = fabric.setup(model, torch.optim.SGD(model.parameters(), 0.1))
for points in fabric.setup_dataloaders(DataLoader(torch.randn(24, 2), 8)):
    loss = model(points).square().mean()
    optimizer.zero_grad()
    fabric.backward(loss)
    optimizer.step()
    print("result", loss.item())
