"""The model as transformers' documentation runs it. As a script, this embeds one text."""

import sys

import torch
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

MODEL = "google/siglip2-base-patch16-224"
BATCH = 32


def picture_loop(dtype, device="cpu"):
    model = AutoModel.from_pretrained(MODEL, dtype=dtype, local_files_only=True).to(device).eval()
    processor = AutoImageProcessor.from_pretrained(MODEL, local_files_only=True)

    @torch.inference_mode()
    def embed(pictures):
        batches = (processor(pictures[at : at + BATCH], return_tensors="pt") for at in range(0, len(pictures), BATCH))
        found = [model.get_image_features(**batch.to(device, dtype)).pooler_output for batch in batches]
        return torch.nn.functional.normalize(torch.cat(found).float()).cpu().numpy()

    return embed


@torch.inference_mode()
def embed_texts(texts):
    model = AutoModel.from_pretrained(MODEL, local_files_only=True)
    tokenizer = AutoTokenizer.from_pretrained(MODEL, local_files_only=True)
    tokens = tokenizer(texts, padding="max_length", max_length=64, return_tensors="pt")
    return torch.nn.functional.normalize(model.get_text_features(**tokens).pooler_output).numpy()


if __name__ == "__main__":
    print(embed_texts(sys.argv[1:])[0, :4])
