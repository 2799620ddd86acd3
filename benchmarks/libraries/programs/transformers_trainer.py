"""Trains a small BERT with transformers' `Trainer`, and resumes from its checkpoint."""

import torch
import transformers

transformers.set_seed(0)
sizes = {
    "hidden_size": 16,
    "intermediate_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
transformers.BertModel(transformers.BertConfig(vocab_size=20, **sizes)).save_pretrained("base")
rows = [{"input_ids": torch.randint(1, 20, (6,)), "labels": index % 2} for index in range(16)]
for checkpoint in (None, "run/checkpoint-2"):
    arguments = transformers.TrainingArguments(
        "run",
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        num_train_epochs=2,
        learning_rate=0.01,
        warmup_steps=1,
        weight_decay=0.1,
        eval_strategy="epoch",
        save_steps=2,
        report_to=[],
        disable_tqdm=True,
    )
    model = transformers.AutoModelForSequenceClassification.from_pretrained("base")
    trainer = transformers.Trainer(model, arguments, train_dataset=rows, eval_dataset=rows[:6])
    print("result", trainer.train(checkpoint).training_loss)
    print("result", *trainer.predict(rows[:2]).predictions.flatten().tolist())
