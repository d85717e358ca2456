"""Scoring an exported folder as an RL trainer does, with nothing of Rankwell's."""


def accuracy_of(folder, trl_rows):
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    credit = 0.0
    for row in trl_rows:
        texts = [
            tokenizer.apply_chat_template(row["prompt"] + row[side], tokenize=False) for side in ("chosen", "rejected")
        ]
        batch = tokenizer(texts, padding=True, padding_side="right", add_special_tokens=False, return_tensors="pt")
        with torch.inference_mode():
            chosen, rejected = model(**batch).logits[:, 0].tolist()
        credit += 0.5 if chosen == rejected else chosen > rejected
    return credit / len(trl_rows)
