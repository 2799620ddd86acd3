"""Which operations are sent to the functions that take sparse tensors."""

from parity.snippets import codes, convert_files, in_forward, ported_body

LAYER = "import torch\n\ndef spread(matrix, x):\n    return torch.mm(matrix, x), matrix.is_sparse\n"


def layer_beside(data):
    return convert_files({"layer.py": LAYER, "make.py": data}).files[0].content.decode()


def test_only_a_project_with_sparse_tensors_pays_for_them():
    assert ".sparse." not in layer_beside("import scipy.sparse, torch\nx = torch.ones(2).sum()")
    for data in ("from torch import sparse as s\ns.FloatTensor(2, 2)", "def f(x): x.to_sparse()"):
        assert "sparse.matmul(matrix, x), ms_support.sparse.is_coo(matrix)" in layer_beside(data)


def test_an_optimizer_keeps_its_sparse_gradients_to_itself():
    step = "import torch\nclass Lazy(torch.optim.Optimizer):\n    def step(self, g): g.to_sparse()"
    assert ".sparse." not in layer_beside(step)


def test_what_is_surely_dense_stays_as_it_was():
    body = """
        a, q = torch.eye(2).to_sparse(), torch.ones(2, 2) * 3
        b = q.t() @ q
        c = (q * a).detach()
    """
    *_, dense, sparse = ported_body(body).splitlines()
    assert dense == "b = q.T @ q"
    assert sparse == "c = ms_support.sparse.detached(ms_support.sparse.multiply(q, a))"


def test_a_function_that_takes_no_sparse_tensor_is_flagged():
    assert codes("a = torch.eye(2).to_sparse()\nb = torch.cat([torch.abs(a.t()), a])") == ["MP205"]
    assert codes("a = torch.eye(2).to_sparse()\na = a.to_dense()\nb = torch.abs(a)") == []


def test_making_one_in_a_graph_is_flagged():
    assert codes(in_forward("return x.to_sparse() @ x")) == ["MP203"]
    assert codes(in_forward("return x.to_sparse() @ x"), mode="pynative") == []
