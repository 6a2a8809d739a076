import torch

from partsight.nn.training import select_device


def test_a_gpu_that_cannot_run_a_kernel_is_not_used(monkeypatch):
    def fail_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", fail_kernel)
    assert select_device.__wrapped__().type == "cpu"
