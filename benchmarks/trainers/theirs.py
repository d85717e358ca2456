"""TRL's RewardTrainer, and scoring with plain transformers."""

import tempfile

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PrinterCallback, TrainerCallback

from benchmarks.trainers import work


def load(folder, **options):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    options = {"num_labels": 1, "pad_token_id": tokenizer.pad_token_id, "dtype": torch.float32} | options
    return AutoModelForSequenceClassification.from_pretrained(folder, **options), tokenizer


class Trainer:
    def __init__(self, folder, method, dtype, pairs_per_step, micro_batch=8, attention=None, **settings):
        self._model, self._tokenizer = load(folder, attn_implementation=attention)
        if method == "lora":
            from peft import LoraConfig, get_peft_model

            config = LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="SEQ_CLS")
            self._model = get_peft_model(self._model, config)
        self.weights = sum(weight.numel() for weight in self._model.parameters() if weight.requires_grad)
        self._optimizer, self._dtype, self._computed_in = None, dtype, None
        linear = next(layer for layer in self._model.modules() if isinstance(layer, torch.nn.Linear))
        linear.register_forward_hook(lambda _, inputs, output: setattr(self, "_computed_in", output.dtype))
        self._settings = settings | {
            "per_device_train_batch_size": micro_batch,
            "gradient_accumulation_steps": pairs_per_step // micro_batch,
            "bf16": dtype == torch.bfloat16,
            "use_cpu": not torch.cuda.is_available(),
            "learning_rate": 1e-5,
            "max_length": None,  # or it would drop long pairs
            "num_train_epochs": 1,
            "save_strategy": "no",
            "disable_tqdm": True,
            "report_to": "none",
        }

    def prepare(self, steps):
        import datasets
        from trl import RewardConfig, RewardTrainer

        datasets.disable_progress_bars()
        rows = [
            {"chosen_ids": ids[a].tolist(), "rejected_ids": ids[b].tolist(), "length": max(len(ids[a]), len(ids[b]))}
            for step in steps
            for ids, pairs in step
            for a, b in pairs
        ]
        config = RewardConfig(tempfile.gettempdir(), remove_unused_columns=False, **self._settings)
        trainer = RewardTrainer(
            self._model,
            config,
            train_dataset=datasets.Dataset.from_list(rows),
            processing_class=self._tokenizer,
            optimizers=(self._optimizer, None),
        )
        trainer.remove_callback(PrinterCallback)

        def train(start_clock):
            class Clock(TrainerCallback):
                def on_epoch_begin(self, *_, **__):
                    start_clock()

            trainer.add_callback(Clock)
            trainer.train()
            self._optimizer = trainer.optimizer.optimizer
            if self._computed_in != self._dtype:
                raise RuntimeError(f"TRL computed in {self._computed_in}, not {self._dtype}")

        return train


class Scorer:
    def __init__(self, folder, dtype, batch):
        model, self._tokenizer = load(folder, dtype=dtype)
        self._model, self._batch = model.to("cuda" if torch.cuda.is_available() else "cpu"), batch

    def prepare(self, steps):
        sequences = work.sequences(steps)

        @torch.inference_mode()
        def score(start_clock):
            start_clock()
            ordered = sorted((tokens.tolist() for tokens in sequences), key=len)
            for start in range(0, len(ordered), self._batch):
                batch = self._tokenizer.pad({"input_ids": ordered[start : start + self._batch]}, return_tensors="pt")
                self._model(**batch.to(self._model.device), use_cache=False).logits.tolist()

        return score
