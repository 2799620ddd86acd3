"""The pieces of generated training programs. `@@` stands for a block's own attribute."""

# What `__init__` builds, and what `forward` does to `h`, which is (batch, 4) before and after
BLOCKS = [
    ("@@ = nn.Linear(4, 4)", "h = torch.tanh(@@(h))"),
    ("@@ = nn.BatchNorm1d(4)", "h = @@(h) + h"),
    ("@@ = nn.LayerNorm(4)", "h = @@(h)"),
    ("@@ = nn.GroupNorm(1, 2)", "h = @@(h.view(-1, 2, 2)).flatten(1)"),
    ("@@ = nn.Dropout(0.25)", "h = @@(h)"),
    ("@@ = nn.Conv1d(1, 1, 3, padding=1)", "h = @@(h.unsqueeze(1)).squeeze(1)"),
    ("@@ = nn.Conv2d(1, 4, 2)", "h = F.leaky_relu(@@(h.view(-1, 1, 2, 2)), 0.2).flatten(1)"),
    ("@@ = nn.GRUCell(4, 4)", "h = @@(h, h)"),
    ("@@ = nn.Embedding(3, 4)", "h = h + @@(x.argmax(1))"),
    ("@@ = nn.utils.weight_norm(nn.Linear(4, 4))", "h = h + @@(h)"),
    # torch as a value or as text
    ("@@ = getattr(nn, cfg.act)()", "h = @@(h)"),
    ('@@ = eval("nn." + cfg.act)()', "h = @@(h)"),
    ('@@ = importlib.import_module("torch.nn").Softmax(dim=1)', "h = @@(h) + h"),
    ('@@ = nn.__dict__["MaxPool1d"](2)', "h = h + @@(h[:, None]).repeat(1, 1, 2)[:, 0]"),
    ('@@ = {"act": torch.sigmoid, "other": F.elu}', 'h = @@["act"](h) + @@["other"](h)'),
    # Idle parameters
    ("@@ = nn.Linear(4, 4)", "if turn == 1:\n    h = @@(h)"),
    ("@@ = nn.ModuleList(nn.Linear(4, 4) for _ in range(3))", "h = h + @@[turn % 2](h)"),
    ("@@ = nn.Parameter(torch.ones(2))", "pass"),
    ("@@ = nn.Linear(4, 4)", "h = h + @@(h).detach()"),
    # Empty tensors
    ("@@ = nn.Linear(4, 4)", "h = h + @@(h[x[:, 0] > 1.2]).sum(0)"),
    ("@@ = nn.Linear(4, 4)", "h = torch.cat([h.new_zeros(0, 4), @@(h)])"),
    ("", "rows = torch.nonzero(x[:, 1] > 1.0)[:, 0]\nh = h.index_add(0, rows, h[rows])"),
    ("", "h = h.clone()\nh[x[:, 2] > 1.0] *= 0.5"),
    ("", "h = h * F.softmax(h[:, :1], dim=1)"),
    # State and writes
    ("@@ = nn.ReLU()\n@@.inplace = True", "skip = h = h * 1\n@@(h)\nh = h + skip"),
    ("@@ = nn.Sequential(*[nn.ReLU(True), nn.Linear(4, 4)])", "h = h * 1\nh = @@(h) + h"),
    ("", "h = h / self.cfg.temperature"),
    ('@@ = {"scale": 0.5}', 'h = h * @@["scale"]'),
    (
        'self.register_buffer("center", torch.zeros(4))',
        "if self.training:\n    self.center.mul_(0.9).add_(h.detach().mean(0), alpha=0.1)\n"
        "h = h - self.center[:4]",
    ),
    ("", "h = h * 1\nleft = h[:, :2]\nleft += 1"),
    ("", "both = dict(a=h * 1)\nfor value in both.values():\n    value *= 2\nh = both['a']"),
    ("", "h = h[:, np.array([1, 0, 3, 2])] + h[:, np.int64(1)].unsqueeze(1)"),
    ("", "h = h * torch.tensor(0.5, dtype=torch.float64)"),
]

BUILDING = [
    "model = Net(cfg).to(device)",
    'model = {"net": Net}["net"](cfg).float()',
    'model = globals()["Net"](cfg)\nmodel.to(cfg.device)',
    "model = Net(cfg).double()\ndata = data.double()",
    'model = vars()["Net"](cfg).double()\ndata = data.double()',
    "model = Net(cfg)\nmodel.load_state_dict(Net(cfg).state_dict(), assign=True)",
    "model = Net(cfg)\nmodel.stem = pickle.loads(pickle.dumps(model.stem))",
    "model = Net(cfg)\nmodel.stem.weight.requires_grad = False",
    "model = Net(cfg)\nmodel.head.weight = nn.Parameter(torch.from_numpy(np.eye(4, 3, 0, 'f').T))",
    "model = Net(cfg)\nfor name, p in model.named_parameters():\n"
    "    if p.dim() > 1:\n        nn.init.xavier_uniform_(p)\n    else:\n        p.data += 0.1",
]

# A large `eps` keeps rounding noise in a zero gradient from becoming a full step.
OPTIMIZERS = [
    "torch.optim.SGD(model.parameters(), lr=0.05)",
    "torch.optim.SGD(model.parameters(), 0.05, momentum=0.9, weight_decay=0.1, nesterov=True)",
    "torch.optim.Adam(model.parameters(), 0.02, eps=1e-2, weight_decay=0.05)",
    "torch.optim.AdamW(filter(lambda p: p.requires_grad, model.parameters()), 0.02, eps=1e-2)",
    "torch.optim.RMSprop(model.parameters(), 0.005, eps=1e-2, momentum=0.5)",
    'getattr(torch.optim, "Adagrad")(model.parameters(), lr=0.05, eps=1e-2)',
    'torch.optim.SGD([{"params": model.head.parameters(), "lr": 0.1}, '
    '{"params": model.stem.parameters()}], lr=0.02, momentum=0.5)',
]

BATCHES = [
    "DataLoader(TensorDataset(data, labels), batch_size=4, shuffle=True)",
    "zip(data.split(4), labels.split(4))",
    "[(data[i], labels[i]) for i in np.random.permutation(12).reshape(3, 4)]",
    "[(data[i], labels[i]) for i in torch.randperm(12).view(2, 6)]",
]

CLEARING = [
    "optimizer.zero_grad()",
    "optimizer.zero_grad()",
    "optimizer.zero_grad(set_to_none=False)",
    "model.zero_grad()",
    "for p in model.parameters():\n    p.grad = None",
    "for p in model.parameters():\n    if p.grad is not None:\n"
    "        p.grad.detach_()\n        p.grad.zero_()",
    "if turn % 2 == 0:\n    optimizer.zero_grad()",
]

LOSSES = [
    "loss = F.cross_entropy(out, y)",
    "loss = nn.CrossEntropyLoss(label_smoothing=0.1)(out, y)",
    "loss = F.nll_loss(F.log_softmax(out, -1), y, ignore_index=0)",
    "loss = F.mse_loss(out, x)",
    "loss = F.binary_cross_entropy_with_logits(out, F.one_hot(y, 3).to(out.dtype))",
    "boxes = x[:, 0] > 1.0\nloss = F.cross_entropy(out, y)\n"
    'loss += F.l1_loss(out[boxes], x[boxes], reduction="none").sum() / max(int(boxes.sum()), 1)',
    'terms = {"fit": F.smooth_l1_loss(out, x), "size": out.pow(2).mean()}\n'
    "for term in terms.values():\n    term *= 0.5\nloss = sum(terms.values())",
]

PENALTIES = [
    "loss = loss + 0.01 * sum(p.abs().sum() for p in model.head.parameters())",
    "mixed = (0.5 * x + 0.1).requires_grad_(True)\n"
    "(slope,) = torch.autograd.grad(model(mixed, turn).sum(), mixed, create_graph=True)\n"
    "loss = loss + 0.1 * ((slope.norm(2, dim=1) - 1) ** 2).mean()",
    "slopes = torch.autograd.grad(loss, list(model.head.parameters()), create_graph=True)\n"
    "loss = loss + 0.1 * sum((g * g).sum() for g in slopes)",
    "with torch.no_grad():\n    target = model(x + 0.1, turn).softmax(1)\n"
    'loss = loss + F.kl_div(out.log_softmax(1), target, reduction="batchmean")',
]

LOGGING = [
    "log.append(loss.item())",
    "log.append(loss.detach())",
    "log.append([float(loss), (out.argmax(1) == y).float().mean().item()])",
    "log.append(loss.data.cpu().numpy())",
]

EXTRAS = [
    {"before the update": "nn.utils.clip_grad_norm_(model.parameters(), 0.5)"},
    {
        "before the update": "for p in model.parameters():\n"
        "    if p.grad is not None:\n        p.grad.data.clamp_(-0.1, 0.1)"
    },
    {"before the update": "more.append([p.grad is None for p in model.parameters()])"},
    {"after the update": "for p in model.head.parameters():\n    p.data.clamp_(-0.4, 0.4)"},
    {
        "at the start": "average = {k: v.clone() for k, v in model.state_dict().items()}",
        "after the update": "now = model.state_dict()\nfor key, value in average.items():\n"
        "    if value.dtype.is_floating_point:\n        value *= 0.9\n"
        "        value += 0.1 * now[key].detach()",
        "at the end": "more.append(average)",
    },
    {
        "at the start": "twin = copy.deepcopy(model.head)",
        "after the update": "for old, new in zip(twin.parameters(), model.head.parameters()):\n"
        "    old.data = 0.8 * old.data + 0.2 * new.data",
        "at the end": "more.append(dict(twin.state_dict()))",
    },
    {
        "at the start": "steps = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)",
        "after an epoch": "steps.step()",
    },
    {"after an epoch": 'for group in optimizer.param_groups:\n    group["lr"] *= 0.7'},
    {"after an epoch": "cfg.temperature *= 2"},
    {"after an epoch": "model.stem.bias.requires_grad_(False)"},
    {
        "after an epoch": "file = io.BytesIO()\n"
        'torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict()}, file)\n'
        "file.seek(0)\nsaved = torch.load(file)\n"
        'model.load_state_dict(saved["model"])\noptimizer.load_state_dict(saved["optimizer"])'
    },
    {
        "at the start": "best = model.state_dict()",
        "at the end": "more.append(dict(best))",
    },
    {"at the end": "more.append(torch.relu(model(data * math.nan)).max(1)[0].detach())"},
    {"at the end": "more.append(model(data[:0]).detach().sum(0))"},
]
