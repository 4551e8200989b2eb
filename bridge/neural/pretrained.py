"""CTC models from Hugging Face, as in `hf:facebook/wav2vec2-base-960h`."""

import torch

from bridge.neural.model import NeuralModel
from bridge.runtime.pretrained import load_pretrained, samples_per_frame, windows
from lexicons import InputError


class _Network(torch.nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = load_pretrained("AutoModelForCTC", name)
        self.front_end = load_pretrained("AutoFeatureExtractor", name)
        self.hop = samples_per_frame(self.model.config)
        if self.model.main_input_name != "input_values" or not self.hop:
            raise InputError(f"{name} does not read samples as wav2vec2 does; give it to NeuralModel.ctc")

    def forward(self, samples: torch.Tensor) -> torch.Tensor:
        parts, rate = [], self.front_end.sampling_rate
        for heard, kept in windows(samples.shape[1], self.hop):
            inputs = self.front_end(samples[0, heard].cpu().numpy(), sampling_rate=rate, return_tensors="pt")
            parts.append(self.model(inputs["input_values"].to(samples.device)).logits[0, kept])
        return torch.cat(parts)


def hugging_face(name: str) -> NeuralModel:
    network, tokenizer = _Network(name), load_pretrained("AutoTokenizer", name)
    tokens = tokenizer.convert_ids_to_tokens(list(range(network.model.config.vocab_size)))
    delimiter, rate = getattr(tokenizer, "word_delimiter_token", None), network.front_end.sampling_rate
    return NeuralModel.ctc(
        network,
        tokens,
        frames_per_second=rate / network.hop,
        blank=tokenizer.pad_token_id,
        delimiter=delimiter if delimiter in tokens else None,
        sampling_rate=rate,
    )
