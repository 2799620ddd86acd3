"""Python's own facilities, given tensors that the source does not show."""

from parity.checks import check_script


def test_a_template_that_is_filled_from_a_dict(tmp_path):
    code = """
import torch

class Meter:
    def __init__(self, form, value):
        self.form, self.value = form, value

    def __str__(self):
        template = "{value" + self.form + "}"
        return template.format(**self.__dict__)

result = str(Meter(":6.2f", torch.ones(2).sum()))
"""
    check_script(code, tmp_path)


def test_a_child_of_pythons_own_pool_computes(tmp_path):
    code = """
import multiprocessing
import torch
from torch.utils.data import DataLoader

def count(results):
    results.put(int((torch.ones(600, 600) + 1).sum()))

queue = multiprocessing.Queue()
torch.set_num_threads(1)
count(queue)
multiprocessing.Process(target=count, args=(queue,), daemon=True).start()
result = queue.get(), queue.get(timeout=30), list(DataLoader([1, 2], num_workers=1))
"""
    check_script(code, tmp_path)
