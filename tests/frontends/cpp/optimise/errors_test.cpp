#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/frontends/cpp/optimise/problems.h"

namespace wholestep::testing {
namespace {

using Tensors = std::vector<Tensor>;

/// Checks that a call is refused with `message`, at the line on which it is written.
template <class Kind = InputError, class Call>
void check_refused(const Call& call, std::string_view message, Location where = {}) {
  const std::string expected = fmt::format("{}:{}: {}", where.file, where.line, message);
  CHECK_THROWS_WITH_AS((void)call(), expected.c_str(), Kind);
}

std::pair<Tensor, Tensor> bowl(const Tensor& x) { return {sum(x * x), 2 * x}; }
std::pair<Tensor, Tensors> first_bowl(const Tensors& x) { return {bowl(x[0]).first, {bowl(x[0]).second}}; }
Tensor same(const Tensor& x) { return x; }

TEST_CASE("an option that cannot be used is named with its value") {
  check_refused([] { return adam(bowl, 1.0, {.learning_rate = 0}); },
                "adam: learning_rate must be positive and finite, not 0");
  check_refused([] { return adam(bowl, 1.0, {.beta2 = 1}); }, "adam: beta2 must be at least 0 and below 1, not 1");
  check_refused([] { return adamw(bowl, 1.0, {.weight_decay = -1}); },
                "adamw: weight_decay must be at least 0 and finite, not -1");
  check_refused([] { return lbfgs(bowl, 1.0, {.memory = 0}); }, "lbfgs: memory must be at least 1, not 0");
  check_refused([] { return lbfgs(bowl, 1.0, {.stop = {.max_iterations = -1}}); },
                "lbfgs: max_iterations must be at least 0, not -1");
  check_refused([] { return lbfgs(bowl, 1.0, {.stop = {.loss_tolerance = not_a_number}}); },
                "lbfgs: loss_tolerance must be at least 0 and below 1, not nan");
  check_refused([] { return levenberg_marquardt(same, same, 1.0, {.initial_damping = infinity}); },
                "levenberg_marquardt: initial_damping must be positive and finite, not inf");
}

TEST_CASE("a start or bounds that cannot be used are refused") {
  const Tensor x = ones({3});
  check_refused([] { return lbfgs(bowl, 1); }, "lbfgs: the unknowns must be real or complex, but tensor 0 is int64[]");
  check_refused([] { return lbfgs(bowl, ones({0})); }, "lbfgs: the unknowns have no elements");
  check_refused([&] { return lbfgs(bowl, x, {}, {vector_of({0, 3, 0}), 2}); },
                "lbfgs: no value lies between the lower bound 3 and the upper bound 2 of element 1 of tensor 0");
  check_refused([&] { return adam(bowl, x, {}, {.upper = not_a_number}); },
                "adam: no value lies between the lower bound -inf and the upper bound nan of element 0 of tensor 0");
  check_refused([&] { return adam(bowl, x, {}, {.lower = ones({2})}); },
                "adam: tensor 0 of the lower bounds is float64[2], which does not broadcast to its unknown, "
                "float64[3]");
  check_refused([&] { return adam(first_bowl, Tensors{x}, {}, {.upper = Tensors{x, x}}); },
                "adam: there are 2 tensors in the upper bounds, but 1 in the unknowns");
}

TEST_CASE("a function that returns the wrong shapes is refused") {
  const Tensor x = ones({3});
  const auto unsummed = [](const Tensor& y) { return std::pair{y, y}; };
  const auto summed = [](const Tensor& y) { return std::pair{sum(y), sum(y)}; };
  const auto twice = [](const Tensor& y) { return Tensors{y, y}; };
  const JacobianProducts products(std::multiplies{}, [](const Tensor&, const Tensor& u) { return sum(u); });
  check_refused<ModelError>([&] { return lbfgs(unsummed, x); },
                            "lbfgs: the loss must be a real scalar, not float64[3]");
  check_refused<ModelError>([&] { return lbfgs(summed, x); },
                            "lbfgs: tensor 0 is float64[] in the gradient, but float64[3] in the unknowns");
  check_refused<ModelError>([&] { return lbfgs(first_bowl, twice(x)); },
                            "lbfgs: there are 1 tensors in the gradient, but 2 in the unknowns");
  check_refused<ModelError>([&] { return levenberg_marquardt(same, same, x); },
                            "levenberg_marquardt: the Jacobian of tensor 0 of the residuals by tensor 0 of the "
                            "unknowns must have shape [3, 3], not [3]");
  check_refused<ModelError>([&] { return levenberg_marquardt(same, twice, x); },
                            "levenberg_marquardt: the Jacobian has 2 tensors, but 1 of residuals by 1 of unknowns "
                            "need 1");
  check_refused<ModelError>([&] { return levenberg_marquardt(same, same, complex(1.0, 1.0)); },
                            "levenberg_marquardt: a Jacobian is for real residuals of real unknowns; "
                            "JacobianProducts takes complex ones");
  check_refused<ModelError>([&] { return levenberg_marquardt(same, products, x); },
                            "levenberg_marquardt: tensor 0 is float64[] in the reverse product, but float64[3] in "
                            "the unknowns");
}

TEST_CASE("an optimiser cannot be compiled") {
  check_refused<ModelError>([] { return compile([](const Tensor& x) { return lbfgs(bowl, x).x; })(1.0); },
                            "lbfgs: runs on the host, so it cannot be called in a compiled function");
}

}  // namespace
}  // namespace wholestep::testing
