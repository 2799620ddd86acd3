"""Trains a small UNet, saves and loads its pipeline, and samples latents with three schedulers."""

import diffusers
import torch
import torch.nn.functional as F
from diffusers.training_utils import EMAModel

SMALL = {"block_out_channels": (8, 16), "layers_per_block": 1, "norm_num_groups": 4}

torch.manual_seed(0)
model = diffusers.UNet2DModel(
    16,
    down_block_types=("DownBlock2D", "AttnDownBlock2D"),
    up_block_types=("AttnUpBlock2D", "UpBlock2D"),
    **SMALL,
)
schedule, average = diffusers.DDPMScheduler(100), EMAModel(model.parameters())
optimizer = torch.optim.SGD(model.parameters(), 0.05)
for _ in range(4):
    images, steps = torch.rand(2, 3, 16, 16), torch.randint(0, 100, (2,))
    noise = torch.randn_like(images)
    loss = F.mse_loss(model(schedule.add_noise(images, noise, steps), steps).sample, noise)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    average.step(model.parameters())
    print("result", loss.item())
average.copy_to(model.parameters())
diffusers.DDPMPipeline(model, schedule).save_pretrained("pipeline")
pipeline = diffusers.DDPMPipeline.from_pretrained("pipeline")
drawn = pipeline(generator=torch.manual_seed(1), num_inference_steps=4, output_type="np").images
print("result", *drawn[0, 0, 0].tolist())

autoencoder = diffusers.AutoencoderKL(block_out_channels=(8,), norm_num_groups=4)
denoiser = diffusers.UNet2DConditionModel(
    8,
    cross_attention_dim=12,
    attention_head_dim=2,
    down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
    up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    **SMALL,
)
with torch.no_grad():
    for name in ("DDIMScheduler", "EulerDiscreteScheduler", "DPMSolverMultistepScheduler"):
        schedule, text = getattr(diffusers, name)(), torch.randn(1, 5, 12)
        schedule.set_timesteps(3)
        latents = autoencoder.encode(torch.rand(1, 3, 8, 8)).latent_dist.sample()
        for step in schedule.timesteps:
            predicted = denoiser(schedule.scale_model_input(latents, step), step, text).sample
            latents = schedule.step(predicted, step, latents).prev_sample
        print("result", *autoencoder.decode(latents).sample[0, :, 0, 0].tolist())
