"""Fits, validates, tests, predicts and resumes a classifier, with callbacks and a metric."""

import pytorch_lightning as pl
import torch
import torch.nn.functional as F
import torchmetrics
from pytorch_lightning.callbacks import EarlyStopping, LearningRateMonitor, ModelCheckpoint
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split


class Classifier(pl.LightningModule):
    def __init__(self, width=16, lr=0.01):
        super().__init__()
        self.save_hyperparameters()
        hidden = nn.Linear(8, width, bias=False), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.1)
        self.layers = nn.Sequential(*hidden, nn.Linear(width, 3))
        self.accuracy = torchmetrics.Accuracy(task="multiclass", num_classes=3)
        self.example_input_array = torch.zeros(2, 8)

    def forward(self, x):
        return self.layers(x)

    def training_step(self, batch, index):
        loss = F.cross_entropy(self(batch[0]), batch[1])
        self.log("loss", loss, on_epoch=True)
        print("result", loss.item())
        return loss

    def validation_step(self, batch, index):
        logits = self(batch[0])
        self.accuracy(logits, batch[1])
        self.log_dict({"held_out": F.cross_entropy(logits, batch[1]), "accuracy": self.accuracy})

    test_step = validation_step

    def predict_step(self, batch, index):
        return self(batch[0]).softmax(-1)

    def configure_optimizers(self):
        optimizer = torch.optim.AdamW(self.parameters(), lr=self.hparams.lr)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]


class Points(pl.LightningDataModule):
    def setup(self, stage):
        x = torch.randn(64, 8)
        self.seen, self.unseen = random_split(TensorDataset(x, x[:, :3].argmax(1)), [48, 16])

    def train_dataloader(self):
        return DataLoader(self.seen, 16, shuffle=True)

    def val_dataloader(self):
        return DataLoader(self.unseen, 8)

    test_dataloader = val_dataloader


pl.seed_everything(1)
saver = ModelCheckpoint(monitor="held_out", save_last=True)
callbacks = [saver, EarlyStopping("held_out"), LearningRateMonitor()]
trainer = pl.Trainer(max_epochs=2, gradient_clip_val=0.5, log_every_n_steps=1, callbacks=callbacks)
model, data = Classifier(), Points()
trainer.fit(model, data)
print("result", *map(float, trainer.callback_metrics.values()))
print("result", *trainer.test(model, data, ckpt_path="best", verbose=False)[0].values())
loaded = Classifier.load_from_checkpoint(saver.last_model_path)
print("result", *trainer.predict(loaded, data.val_dataloader())[0][0].tolist())
resumed = pl.Trainer(max_epochs=3, accumulate_grad_batches=2, enable_progress_bar=False)
resumed.fit(Classifier(), data, ckpt_path=saver.last_model_path)
