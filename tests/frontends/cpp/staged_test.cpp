#include <doctest/doctest.h>
#include <wholestep/staged.h>
#include <wholestep/wholestep.h>

#include <cmath>
#include <complex>

#include "frontends/cpp/staged/sums.h"
#include "tests/support/numbers.h"
#include "tests/support/thread_ranks.h"

namespace wholestep::testing {
namespace {

using staged::balanced_cuts;
using staged::PairwiseSum;
using Complex = std::complex<double>;
using Cuts = std::vector<std::size_t>;

constexpr std::size_t term_count = 23;

/// Of many sizes, so that the order of a sum shows in its bits. Every fifth is absent.
Complex term(std::size_t i) { return i % 5 == 3 ? 0 : std::polar(std::pow(7.0, i % 11), 1.0 * i); }

PairwiseSum sum_of_run(std::size_t first, std::size_t end) {
  PairwiseSum sum(first);
  for (std::size_t i = first; i < end; ++i) {
    if (term(i) != 0.0) sum.term(i, DType::complex128, {}).values<Complex>()[0] += term(i);
  }
  return sum;
}

Complex by_halves(std::size_t first, std::size_t size) {
  if (size == 1) return first < term_count ? term(first) : 0;
  return by_halves(first, size / 2) + by_halves(first + size / 2, size / 2);
}

TEST_CASE("a pairwise sum has the bits of one tree, however its terms are cut into runs") {
  for (std::size_t a = 0; a <= term_count; ++a) {
    for (std::size_t b = a; b <= term_count; ++b) {
      PairwiseSum whole;
      for (const auto& [first, end] : {std::pair<std::size_t, std::size_t>{0, a}, {a, b}, {b, term_count}}) {
        for (PairwiseSum::Part& part : sum_of_run(first, end).parts_before(end)) whole.join(std::move(part));
      }
      CHECK(std::move(whole).total()->item<Complex>() == by_halves(0, 32));
    }
  }
}

TEST_CASE("a long run of terms leaves few parts") {
  // From 1, 2, 4, ... 512.
  CHECK(sum_of_run(1, 1024).parts_before(1024).size() == 10);
}

TEST_CASE("runs are cut by cost, and cover the items whatever the costs") {
  CHECK(balanced_cuts(std::vector{1.0, 1.0, 1.0, 1.0, 4.0}, 2) == Cuts{0, 4, 5});
  CHECK(balanced_cuts(std::vector{1.0, 1.0}, 4) == Cuts{0, 1, 1, 2, 2});
  CHECK(balanced_cuts(std::vector{1.0, std::nan("")}, 2) == Cuts{0, 0, 2});
}

/// Two stages. The first has tasks of two sizes, which come in no order, and a row with none.
struct TwoStages {
  using Point = std::pair<Tensor, Tensor>;

  static inline const Point point{random_array(DType::float64, {4}, 1), random_array(DType::float64, {7, 2}, 2)};
  static inline const Tensor cotangent = random_array(DType::float64, {7}, 3);

  staged::Piece<Tensor> wave{[](const Tensor& shared, const Tensor& own, const Tensor& matrix) {
    return own * sum(sin(matmul(matrix, shared)));
  }};
  staged::Piece<Tensor> score{[](const Tensor& shared, const Tensor& own, const Tensor& weight) {
    return weight * sum(square(own) * sum(shared));
  }};

  [[nodiscard]] static Tensor matrix_of(int task) { return random_array(DType::float64, {1 + task % 2, 4}, 10 + task); }
  [[nodiscard]] static int row_of(int task) { return task * 5 % 6; }

  [[nodiscard]] auto function(const Workers& workers) const {
    std::vector<staged::Task> waves;
    for (int task = 0; task < 40; ++task) waves.push_back(wave.task(row_of(task), matrix_of(task), 1 + task % 3));
    std::vector<staged::Task> scores;
    for (int row = 0; row < 7; ++row) scores.push_back(score.task(row, 1.0 + row));
    return [first = staged::Stage(waves, DType::float64, {7, 2}, workers),
            second = staged::Stage(scores, DType::float64, {7}, workers)](const Point& x) {
      const Tensor middle = first(x.first, x.second);
      return std::pair{second(x.first, middle), middle};
    };
  }

  [[nodiscard]] static Tensor plainly(const Point& x) {
    Tensor factors = zeros({7, 1});
    for (int task = 0; task < 40; ++task)
      factors =
          factors + where(expand_dims(arange(7), 1) == row_of(task), sum(sin(matmul(matrix_of(task), x.first))), 0);
    return (1 + arange(7)) * sum(square(x.second * factors), 1) * sum(x.first);
  }

  /// The result, and the two gradients.
  [[nodiscard]] std::vector<Array> side_by_side(const Workers& workers) const {
    const auto [results, pullback] = staged::vjp(function(workers), point);
    const Point gradient = pullback(cotangent);
    return {results.first.array(), gradient.first.array(), gradient.second.array()};
  }
};

TEST_CASE("stages give the values and gradients of the plain function, side by side and compiled whole") {
  const TwoStages two;
  const auto with_gradients = [](const auto& function, const TwoStages::Point& x) {
    const auto [value, pullback] = vjp(function, x);
    const TwoStages::Point gradient = pullback(TwoStages::cotangent);
    return std::vector{value, gradient.first, gradient.second};
  };
  const auto stages = [f = two.function({})](const TwoStages::Point& x) { return f(x).first; };
  const std::vector<Tensor> expected = with_gradients(TwoStages::plainly, two.point);
  const std::vector<Array> apart = two.side_by_side({});
  const std::vector<Tensor> whole =
      compile([&](const TwoStages::Point& x) { return with_gradients(stages, x); })(two.point);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    CHECK(relative_error(apart[i], expected[i]) < 1e-13);
    CHECK(relative_error(whole[i], expected[i]) < 1e-13);
  }
  CHECK((stages(two.point).array() == apart[0]));
}

TEST_CASE("stages have the same bits on any number of threads and ranks") {
  const TwoStages two;
  const std::vector<Array> alone = two.side_by_side({.threads = 1});
  CHECK((two.side_by_side({.threads = 2}) == alone));
  CHECK((two.side_by_side({.threads = 5}) == alone));
  for (const int count : {2, 3, 9})
    on_ranks(count, [&] { CHECK((two.side_by_side({.threads = 1, .among_ranks = true}) == alone)); });
}

TEST_CASE("a piece that reads few or many places of the shared tensor has the gradient of a gather") {
  const staged::Piece<Tensor> piece(std::identity(),
                                    [](const Tensor& u, const Tensor&, const Tensor&) { return sum(u * u); });
  const Tensor x = random_array(DType::complex128, {3, 4}, 1);
  const Tensor few = Array({4}, std::vector<std::int64_t>{7, -3, 7, 99});
  const Tensor many = arange(30) % 11;
  const staged::Stage stage({piece.task(0, few), piece.task(1, many), piece.task(1, few)}, DType::complex128, {2});
  const auto plainly = [&](const Tensor& at) {
    const auto of = [&](const Tensor& places) {
      return sum(square(take(reshape(at, {-1}), places, 0, Indices::clip)));
    };
    return stack({of(few), of(many) + of(few)});
  };
  const Tensor cotangent = random_array(DType::complex128, {2}, 2);
  const auto [value, pullback] = staged::vjp([&](const Tensor& at) { return stage(at); }, x);
  CHECK(relative_error(value, plainly(x)) < 1e-14);
  CHECK(relative_error(pullback(cotangent), vjp(plainly, x).second(cotangent)) < 1e-14);
}

TEST_CASE("a piece may be differentiated as another function, and rows with no cotangent do not run again") {
  const auto times = [](double factor) {
    return [=](const Tensor& x, const Tensor&, const Tensor& item) { return factor * x * require(item > 0, item); };
  };
  const staged::Piece<Tensor> piece = staged::Piece<Tensor>([](const Tensor& x, const Tensor&, const Tensor& item) {
                                        return x * item;
                                      }).differentiated_as(times(2));
  const staged::Stage stage({piece.task(0, 3.0), piece.task(1, -1.0)}, DType::float64, {2});
  const auto [results, pullback] = staged::vjp([&](const Tensor& x) { return std::pair{stage(x), x}; }, 5.0);
  CHECK(elements(results.first) == std::vector{15.0, -5.0});
  CHECK(results.second.item() == 5);
  CHECK(pullback(vector_of({1, 0})).item() == 6);
  CHECK(pullback(vector_of({0, 0})).item() == 0);
  CHECK_THROWS_AS((void)pullback(vector_of({1, 1})), RequirementError);
}

TEST_CASE("mistakes with stages are named, and no derivative is lost between them") {
  const staged::Piece<Tensor> piece([](const Tensor& x, const Tensor&, const Tensor&) { return x; });
  const staged::Stage stage({piece.task(0, {})}, DType::float64, {1});
  const auto check = [](const auto& action, std::string_view words) { CHECK(mentions(error_from(action), words)); };
  check([&] { (void)staged::Stage({piece.task(1, {})}, DType::float64, {1}); }, "row 1, but there are 1 rows");
  check([&] { (void)staged::Stage({}, DType::int64, {1}); }, "must be real or complex");
  check([&] { (void)stage(vector_of({1, 2})); }, "a task gives");
  check([&] { (void)stage(1.0, vector_of({1, 2})); }, "own tensor has shape [2]");
  const auto after = [&](const auto& between) {
    return staged::vjp([&](const Tensor& x) { return std::pair{stage(between(x)), x}; }, 1.0);
  };
  check([&] { (void)after([](const Tensor& x) { return 2 * x; }); }, "may only be handed to a stage");
  check([&] { (void)after(compile([](const Tensor& x) { return 2 * x; })); }, "may only be handed to a stage");
  check([&] { (void)after(std::identity()).second(1.0); }, "the cotangent is");
}

}  // namespace
}  // namespace wholestep::testing
