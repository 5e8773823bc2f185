#include <doctest/doctest.h>

#include <map>

#include "tests/support/graphs.h"

namespace wholestep::testing {
namespace {

std::int64_t extent_of_letter(char letter) { return letter == 'z' ? 0 : letter == 'u' ? 1 : 2 + letter % 3; }

/// The sum over every value of every letter.
Tensor einsum_by_loops(const std::vector<std::string>& terms, const Leaves& operands, const std::string& output) {
  std::map<char, std::int64_t> at;
  for (const std::string& term : terms) {
    for (const char letter : term) at[letter] = 0;
  }
  const auto offset = [&](const std::string& letters) {
    std::int64_t place = 0;
    for (const char letter : letters) place = place * extent_of_letter(letter) + at[letter];
    return place;
  };
  const auto values = ir::mapped(operands, elements);
  Array result(DType::float64, ir::mapped(output, extent_of_letter));
  for (bool is_done = at.contains('z'); !is_done;) {
    double product = 1;
    for (std::size_t k = 0; k < terms.size(); ++k) product *= values[k][offset(terms[k])];
    result.values<double>()[offset(output)] += product;
    is_done = true;
    for (auto& [letter, value] : at) {
      if (is_done) value = (value + 1) % extent_of_letter(letter);
      is_done = is_done && value == 0;
    }
  }
  return result;
}

TEST_CASE("einsum is its defining sum") {
  struct Meaning {
    std::string subscripts;
    std::vector<std::string> terms;
    std::string output;
  };
  const std::vector<Meaning> meanings{{"ij,jk", {"ij", "jk"}, "ik"},
                                      {"jiB", {"jiB"}, "Bij"},
                                      {"ii", {"ii"}, ""},
                                      {"ijiki -> ki", {"ijiki"}, "ki"},
                                      {"i,j,", {"i", "j", ""}, "ij"},
                                      {"ij,ij->ji", {"ij", "ij"}, "ji"},
                                      {"bij,bjk,bkl,m->lbi", {"bij", "bjk", "bkl", "m"}, "lbi"},
                                      {"ia,ja,ka->ijk", {"ia", "ja", "ka"}, "ijk"},
                                      {"...ij,j...", {"abij", "jb"}, "abi"},
                                      {"i...,...i->i...", {"iau", "ubi"}, "iab"},
                                      {"ij,jk->ik", {"iu", "jk"}, "ik"},
                                      {"iz,zk", {"iz", "zk"}, "ik"},
                                      {"zz,i->zi", {"zz", "i"}, "zi"}};
  for (const Meaning& meaning : meanings) {
    for (const DType dtype : {DType::float32, DType::int32}) {
      CAPTURE(meaning.subscripts);
      int seed = 0;
      const Leaves operands = ir::mapped(meaning.terms, [&](const std::string& term) {
        return astype(floor(5 * Tensor(random_array(DType::float64, ir::mapped(term, extent_of_letter), ++seed))),
                      dtype);
      });
      const Tensor result = einsum(meaning.subscripts, operands);
      CHECK(result.dtype() == dtype);
      CHECK(relative_error(result, einsum_by_loops(meaning.terms, operands, meaning.output)) == 0);
    }
  }
}

TEST_CASE("einsum takes a chain of matrices to a vector with no product of two matrices") {
  const ir::Type matrix{DType::float64, {50, 50}};
  const auto chain = [](const Leaves& in) { return Leaves{einsum("ij,kl,jk,l", in)}; };
  const ir::Graph graph = detail::record({matrix, matrix, matrix, {DType::float64, {50}}}, chain, {}).graph;
  CHECK(count_ops(graph, ir::Op::matmul) == 3);
  for (const ir::Node& node : graph.nodes) CHECK((node.op != ir::Op::matmul || node.type().size() == 50));
}

}  // namespace
}  // namespace wholestep::testing
