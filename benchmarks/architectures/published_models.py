"""What published_transformers.py runs on both sides: TASK WEIGHTS FOLDER_TO_SAVE_IN"""

import json
import resource
import sys
import time

import numpy as np
import torch
import transformers
from PIL import Image

TEXTS = ["The lighthouse keeper opened the door and", "A short one"]
CLASSES = {
    "generation": "GPT2LMHeadModel",
    "embedding": "BertModel",
    "speech": "WhisperForConditionalGeneration",
    "vision": "ViTForImageClassification",
}
DECODINGS = {
    "greedy": {},
    "beams": {"num_beams": 3, "no_repeat_ngram_size": 2},
    "sampled": {"do_sample": True, "temperature": 0.8, "top_p": 0.9, "repetition_penalty": 1.2},
}


def inputs_for(task, weights):
    if task == "speech":
        seconds = np.arange(32_000) / 16_000
        sound = np.sin(900 * seconds + 40 * np.sin(9 * seconds)) * np.sin(7 * seconds) ** 2
        extractor = transformers.AutoFeatureExtractor.from_pretrained(weights)
        features = extractor(sound, sampling_rate=16_000, return_tensors="pt")
        return {**features, "decoder_input_ids": torch.tensor([[50258, 50259, 50359, 50363]])}
    if task == "vision":
        picture = Image.effect_mandelbrot((320, 260), (-2, -1.2, 1, 1.2), 60).convert("RGB")
        processor = transformers.AutoImageProcessor.from_pretrained(weights, use_fast=False)
        return processor(picture, return_tensors="pt")
    tokenizer = transformers.AutoTokenizer.from_pretrained(weights)
    if task == "generation":
        return tokenizer(TEXTS[0], return_tensors="pt")
    return tokenizer(TEXTS, padding=True, return_tensors="pt")


def outputs(model, inputs):
    with torch.no_grad():
        return model(**inputs)[0].float().flatten()[-2000:].tolist()


def fine_tuned(model, inputs):
    optimizer, losses = torch.optim.SGD(model.train().parameters(), lr=1e-3), []
    for _ in range(3):
        loss = model(**inputs, labels=inputs["input_ids"]).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    model.eval()
    return losses


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def measure(task, weights, folder):
    model_class, inputs = getattr(transformers, CLASSES[task]), inputs_for(task, weights)
    start, before = time.process_time(), peak_gigabytes()
    model = model_class.from_pretrained(weights)
    costs = {"CPU seconds to load": time.process_time() - start}
    costs["GB at the peak of loading"] = peak_gigabytes()
    results = {"outputs": outputs(model, inputs)}
    costs["CPU seconds with one pass"] = time.process_time() - start
    costs["GB at the peak, with one pass"] = peak_gigabytes()
    costs["GB of those before loading"] = before
    torch.manual_seed(0)
    if task == "generation":
        for name, options in DECODINGS.items():
            results[name] = model.generate(**inputs, max_new_tokens=12, **options).tolist()
        results["fine-tuning"] = fine_tuned(model, inputs)
    elif task == "speech":
        results["greedy"] = model.generate(inputs["input_features"], max_new_tokens=4).tolist()
    model.save_pretrained(folder)
    return {"results": {**results, "saved": outputs(model, inputs)}, "costs": costs}


def reload(weights, folder, task):
    model = getattr(transformers, CLASSES[task]).from_pretrained(folder)
    return {"results": {"saved": outputs(model, inputs_for(task, weights))}}


task, *arguments = sys.argv[1:]
print(json.dumps(reload(*arguments) if task == "saved" else measure(task, *arguments)))
