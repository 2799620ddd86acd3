"""Distributions against PyTorch's: formulas exactly, samples statistically."""

import mindspore as ms
import numpy as np
import pytest
import torch
from mindspore import ops

from ms_port.transpiler.support import distributions
from ms_port.transpiler.support.random.seeds import manual_seed

FIRST = np.array([[0.6, 1.5, 2.5], [3.0, 0.8, 1.2]], "float32")
SECOND = np.array([1.3, 0.7, 2.0], "float32")
COVARIANCE = np.array([[2.0, 0.5, 0.1], [0.5, 1.0, -0.3], [0.1, -0.3, 1.5]], "float32")
DRAWS = 4000

# Each builds a distribution from a namespace, two positive tensors and a covariance.
FAMILIES = {
    "Normal": lambda d, a, b, c: d.Normal(a, b),
    "LogNormal": lambda d, a, b, c: d.LogNormal(a / 4, b / 4),
    "Laplace": lambda d, a, b, c: d.Laplace(a, b),
    "Gumbel": lambda d, a, b, c: d.Gumbel(a, b),
    "Cauchy": lambda d, a, b, c: d.Cauchy(a, b),
    "Uniform": lambda d, a, b, c: d.Uniform(-a, b),
    "Exponential": lambda d, a, b, c: d.Exponential(a),
    "Gamma": lambda d, a, b, c: d.Gamma(a, b),
    "Beta": lambda d, a, b, c: d.Beta(a, b),
    "Dirichlet": lambda d, a, b, c: d.Dirichlet(a),
    "StudentT": lambda d, a, b, c: d.StudentT(a + 5, b, 2.0),
    "Bernoulli": lambda d, a, b, c: d.Bernoulli(logits=a - b),
    "Categorical": lambda d, a, b, c: d.Categorical(a),
    "OneHotCategorical": lambda d, a, b, c: d.OneHotCategorical(logits=a),
    "StraightThrough": lambda d, a, b, c: d.OneHotCategoricalStraightThrough(logits=a),
    "RelaxedBernoulli": lambda d, a, b, c: d.RelaxedBernoulli(b[0], a / 5),
    "RelaxedOneHotCategorical": lambda d, a, b, c: d.RelaxedOneHotCategorical(b[0], a),
    "Poisson": lambda d, a, b, c: d.Poisson(a),
    "MultivariateNormal": lambda d, a, b, c: d.MultivariateNormal(a, c * b[0]),
    "precision": lambda d, a, b, c: d.MultivariateNormal(a, precision_matrix=c),
    "Independent": lambda d, a, b, c: d.Independent(d.Normal(a, b), 1),
    "Squashed": lambda d, a, b, c: d.TransformedDistribution(
        d.Normal(0.0, b / 2), [d.AffineTransform(a / 4, 0.5), d.TanhTransform(cache_size=1)]
    ),
    "Mixture": lambda d, a, b, c: d.MixtureSameFamily(d.Categorical(a), d.Normal(a, b)),
    "Binomial": lambda d, a, b, c: d.Binomial(30, logits=a - 1.5),
    "Multinomial": lambda d, a, b, c: d.Multinomial(5, a),
    "Geometric": lambda d, a, b, c: d.Geometric(a / 6),
    "NegativeBinomial": lambda d, a, b, c: d.NegativeBinomial(b, a / 6),
    "HalfNormal": lambda d, a, b, c: d.HalfNormal(a),
    "HalfCauchy": lambda d, a, b, c: d.HalfCauchy(a),
    "Chi2": lambda d, a, b, c: d.Chi2(a),
    "Weibull": lambda d, a, b, c: d.Weibull(b, a),
    "Pareto": lambda d, a, b, c: d.Pareto(b / 20, a + 2),
    "Kumaraswamy": lambda d, a, b, c: d.Kumaraswamy(a, b),
    "LogisticNormal": lambda d, a, b, c: d.LogisticNormal(a / 4, b / 2),
    "LowRank": lambda d, a, b, c: d.LowRankMultivariateNormal(a, c[:, :2] * a[0, 0], b),
    "Composed": lambda d, a, b, c: d.TransformedDistribution(
        d.Normal(a, b), d.ComposeTransform([d.AffineTransform(-1, b), d.SoftplusTransform()])
    ),
}
WITHOUT_MOMENTS = {"Categorical", "RelaxedBernoulli", "RelaxedOneHotCategorical", "Squashed"}
WITHOUT_ENTROPY = {"Poisson", "RelaxedBernoulli", "RelaxedOneHotCategorical", "Mixture", "Squashed"}
WITHOUT_MOMENTS |= {"LogisticNormal", "Composed"}
WITHOUT_ENTROPY |= {"NegativeBinomial", "LogisticNormal", "Composed"}
WITH_QUANTILES = ["Normal", "LogNormal", "Laplace", "Gumbel", "Cauchy", "Uniform", "Exponential"]
WITH_QUANTILES += ["HalfNormal", "HalfCauchy", "Weibull", "Pareto", "Kumaraswamy"]
WITH_DIVERGENCE = sorted(
    set(FAMILIES)
    - {"Gumbel", "StudentT", "Multinomial", "Weibull", "Kumaraswamy"}
    - (WITHOUT_ENTROPY - {"Poisson", "LogisticNormal"})
)


def both(name, first=FIRST):
    arrays = first, SECOND, COVARIANCE
    build = FAMILIES[name]
    ported = build(distributions, *map(ms.tensor, arrays))
    return build(torch.distributions, *map(torch.tensor, arrays)), ported


def assert_same(expected, actual):
    np.testing.assert_allclose(actual.asnumpy(), expected.numpy(), rtol=1e-4, atol=1e-5)
    assert (actual.shape, actual.asnumpy().dtype) == (expected.shape, expected.numpy().dtype)


@pytest.fixture(autouse=True)
def seeds():
    torch.manual_seed(0)
    manual_seed(0)


@pytest.mark.parametrize("name", FAMILIES)
def test_formulas(name):
    original, ported = both(name)
    assert (ported.batch_shape, ported.event_shape) == (original.batch_shape, original.event_shape)
    assert ported.has_rsample == original.has_rsample
    values = original.sample((2,))
    assert_same(original.log_prob(values), ported.log_prob(ms.tensor(values.numpy())))
    if name not in WITHOUT_MOMENTS:
        assert_same(original.mean, ported.mean)
        assert_same(original.stddev, ported.stddev)
    if name not in WITHOUT_ENTROPY:
        assert_same(original.entropy(), ported.entropy())


@pytest.mark.parametrize(
    "name", ["Binomial", "Multinomial", "Geometric", "Weibull", "Kumaraswamy", "LowRank"]
)
def test_gradients_of_formulas(name):
    values = both(name)[0].sample().numpy()

    def total(namespace, tensor, a):
        built = FAMILIES[name](namespace, a, tensor(SECOND), tensor(COVARIANCE))
        return built.log_prob(tensor(values)).sum() + built.entropy().sum() + built.mean.sum()

    first = torch.tensor(FIRST, requires_grad=True)
    total(torch.distributions, torch.tensor, first).backward()
    actual = ms.grad(lambda a: total(distributions, ms.tensor, a))(ms.tensor(FIRST))
    np.testing.assert_allclose(actual.asnumpy(), first.grad.numpy(), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("name", WITH_QUANTILES)
def test_quantiles(name):
    original, ported = both(name)
    levels = FIRST / 4
    assert_same(original.icdf(torch.tensor(levels)), ported.icdf(ms.tensor(levels)))
    assert_same(original.cdf(torch.tensor(levels)), ported.cdf(ms.tensor(levels)))


@pytest.mark.parametrize("name", WITH_DIVERGENCE)
def test_divergence(name):
    p, q = both(name), both(name, FIRST + SECOND)
    assert_same(
        torch.distributions.kl_divergence(p[0], q[0]), distributions.kl_divergence(p[1], q[1])
    )


@pytest.mark.parametrize("name", FAMILIES)
def test_samples_follow_the_same_law(name):
    original, ported = both(name)
    expected, actual = original.sample((DRAWS,)).numpy(), ported.sample((DRAWS,)).asnumpy()
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert ported.sample().shape == original.sample().shape
    for threshold in np.quantile(expected, [0.1, 0.3, 0.5, 0.7, 0.9], axis=0):
        gap = (actual <= threshold).mean(0) - (expected <= threshold).mean(0)
        assert np.abs(gap).max() < 4 * np.sqrt(0.5 / DRAWS)


@pytest.mark.parametrize("name", ["Normal", "Exponential", "Gamma", "Beta"])
def test_sample_gradients_estimate_those_of_the_mean(name):
    def build(a):
        return FAMILIES[name](distributions, a, ms.tensor(SECOND), None)

    estimate = ms.grad(lambda a: build(a).rsample((DRAWS,)).mean(0).sum())(ms.tensor(FIRST))
    exact = ms.grad(lambda a: build(a).mean.sum())(ms.tensor(FIRST))
    np.testing.assert_allclose(estimate.asnumpy(), exact.asnumpy(), rtol=0.08)


def test_log_prob_of_a_sample_has_the_score_as_its_gradient():
    def log_prob(loc):
        normal = distributions.Normal(loc, 1.0)
        action = normal.sample()
        return normal.log_prob(action).sum(), action

    gradient, (action,) = ms.grad(log_prob, has_aux=True)(ms.tensor(SECOND))
    np.testing.assert_allclose(gradient.asnumpy(), action.asnumpy() - SECOND, atol=1e-6)


def test_masked_classes_are_never_drawn():
    masked = distributions.Categorical(logits=ms.tensor([0.0, -np.inf, 1.0]))
    assert not (masked.sample((DRAWS,)) == 1).any()
    assert ops.isfinite(masked.entropy())


@pytest.mark.parametrize("is_composed", [False, True])
def test_a_saturated_sample_keeps_a_finite_log_prob(is_composed):
    squash = distributions.TanhTransform(cache_size=1)
    if is_composed:
        parts = [distributions.TanhTransform(), distributions.AffineTransform(0.0, 2.0)]
        squash = distributions.ComposeTransform(parts, cache_size=1)
    squashed = distributions.TransformedDistribution(distributions.Normal(30.0, 1.0), squash)
    assert ops.isfinite(squashed.log_prob(squashed.sample()))
    assert ops.isfinite(squashed.log_prob(squashed.rsample()))


def test_expand_repeats_the_batch():
    original, ported = both("Independent")
    assert_same(original.expand((4, 2)).entropy(), ported.expand((4, 2)).entropy())


def test_a_seed_repeats_gamma_samples():
    first = distributions.Gamma(2.0, 1.0).sample((3,))
    manual_seed(0)
    assert (distributions.Gamma(2.0, 1.0).sample((3,)) == first).all()


def test_divergence_between_a_full_and_a_low_rank_normal():
    full, low = both("MultivariateNormal"), both("LowRank")
    for p, q in (full, low), (low, full):
        expected = torch.distributions.kl_divergence(p[0], q[0])
        assert_same(expected, distributions.kl_divergence(p[1], q[1]))


def test_divergence_between_families_names_them():
    with pytest.raises(NotImplementedError, match="Normal to Laplace"):
        distributions.kl_divergence(both("Normal")[1], both("Laplace")[1])
