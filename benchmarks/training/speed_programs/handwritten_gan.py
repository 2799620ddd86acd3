"""Times the step of pytorch_gan.py as one would write it in MindSpore."""

import os
import statistics
import sys
import time

import mindspore as ms
from mindspore import nn, ops


def up(before, after, stride, padding):
    return nn.Conv2dTranspose(before, after, 4, stride, "pad", padding)


def down(before, after, stride, padding):
    return nn.Conv2d(before, after, 4, stride, "pad", padding)


os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"  # as a port does, or convolutions would be slow
ms.runtime.launch_blocking()
growing = [up(32, 64, 1, 0), nn.BatchNorm2d(64), nn.ReLU(), up(64, 32, 2, 1), nn.BatchNorm2d(32)]
generator = nn.SequentialCell(*growing, nn.ReLU(), up(32, 3, 2, 1), nn.Tanh()).set_train()
shrinking = [down(3, 32, 2, 1), nn.LeakyReLU(0.2), down(32, 64, 2, 1), nn.BatchNorm2d(64)]
critic = nn.SequentialCell(*shrinking, nn.LeakyReLU(0.2), down(64, 1, 1, 0)).set_train()
generator.update_parameters_name("generator.")
for_generator = nn.Adam(generator.trainable_params(), 2e-4, 0.5, 0.999)
for_critic = nn.Adam(critic.trainable_params(), 2e-4, 0.5, 0.999)
for_generator.update_parameters_name("for_generator.")
criterion, ones, zeros = nn.BCEWithLogitsLoss(), ops.ones(32), ops.zeros(32)


def critic_loss(real, fake):
    return criterion(critic(real).view(-1), ones) + criterion(critic(fake).view(-1), zeros)


def generator_loss(noise):
    return criterion(critic(generator(noise)).view(-1), ones)


def train_step(real, noise):
    for_critic(critic_grad(real, generator(noise))[1])
    loss, grads = generator_grad(noise)
    for_generator(grads)
    return loss


critic_grad = ms.value_and_grad(critic_loss, None, for_critic.parameters)
generator_grad = ms.value_and_grad(generator_loss, None, for_generator.parameters)
step = ms.jit(train_step) if sys.argv[3:] == ["jit"] else train_step
real, noise, seconds = ops.randn(32, 3, 16, 16), ops.randn(32, 32, 1, 1), []
for _ in range(int(sys.argv[2])):
    start = time.perf_counter()
    step(real, noise).item()
    seconds.append(time.perf_counter() - start)
print(statistics.median(seconds[3:]))
