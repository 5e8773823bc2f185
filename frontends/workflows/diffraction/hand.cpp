#include <fmt/core.h>

#include <algorithm>

#include "frontends/io/crystal/refined_cif.h"
#include "frontends/io/file.h"
#include "frontends/workflows/diffraction/checkpoint.h"
#include "frontends/workflows/diffraction/job.h"
#include "frontends/workflows/diffraction/refine.h"
#include "frontends/workflows/diffraction/report.h"

namespace wholestep::workflows::diffraction {
namespace {

constexpr std::array hand_folders{"as_given", "inverted"};
constexpr const char* hand_file = "absolute_structure.json";
/// A z-score below this could be chance.
constexpr double decisive = 3;

Experiment with_other_hand(Experiment source) try {
  source.inputs.model.structure = bloch::inverted(source.inputs.structure());
  source.warnings.clear();
  return source;
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", source.inputs.model.path.string(), error.what()));
}

/// For each data file, and then for all.
std::vector<std::pair<std::string, bloch::HandTest>> tests_of(const Experiment& source, const HandResult& result) {
  const auto& [given, inverted] = result.refinements;
  std::vector<std::pair<std::string, bloch::HandTest>> tests;
  int first = 0;
  for (const io::DataFile& file : source.inputs.data) {
    const int end = first + static_cast<int>(file.measurement.frames.size());
    std::vector<bloch::ScoredReflection> own = given.scores.reflections;
    std::erase_if(own,
                  [&](const bloch::ScoredReflection& each) { return each.rotation < first || each.rotation >= end; });
    tests.emplace_back(file.measurement.name, bloch::compare_hands(own, inverted.scores.reflections));
    first = end;
  }
  tests.emplace_back("all", bloch::compare_hands(given.scores.reflections, inverted.scores.reflections));
  return tests;
}

Json record_of(const std::string& data, const bloch::HandTest& test) {
  const auto or_null = [](const std::optional<double>& value) { return value ? Json(*value) : Json(); };
  return {{"data", data},
          {"reflections", test.reflections},
          {"better_as_given", test.better},
          {"z_score", test.z_score()},
          {"confidence", test.confidence()},
          {"r_obs_as_given", or_null(test.first_r_obs)},
          {"r_obs_inverted", or_null(test.second_r_obs)}};
}

std::string verdict_of(const bloch::HandTest& test) {
  if (std::abs(test.z_score()) < decisive) return "undecided";
  return hand_folders.at(test.z_score() > 0 ? 0 : 1);
}

HandResult refine_both_hands(const Experiment& source, const Options& options, Reporter& reporter) {
  const std::array hands{source, with_other_hand(source)};
  const std::filesystem::path folder = output_folder(source, options);
  HandResult result;
  std::array<RefineResult, 2> refined;
  for (std::size_t i = 0; i < 2; ++i) {
    Options own = options;
    own.output_dir = folder / hand_folders.at(i);
    own.resume = options.resume && (i == 0 || exists(*own.output_dir / state_file));
    reporter.note(fmt::format("refining in {}", own.output_dir->string()));
    refined.at(i) = refine_experiment(hands.at(i), own, reporter);
    result.refinements.at(i) = refined.at(i).refinement;
  }

  const auto tests = tests_of(source, result);
  const bloch::HandTest& overall = tests.back().second;
  result.refinements[0].hand = overall;
  result.refinements[1].hand = overall.reversed();
  std::string text = "reflections  better as given  z-score  R_obs as given  inverted  data\n";
  Json record{{"format_version", 1}, {"hand", verdict_of(overall)}};
  for (const auto& [data, test] : tests) {
    text += fmt::format("{:11}{:17}{:9.2f}{:>16}{:>10}  {}\n", test.reflections, test.better, test.z_score(),
                        figure(test.first_r_obs), figure(test.second_r_obs), data);
    (&test == &overall ? record["all"] : record["crystals"].emplace_back()) = record_of(data, test);
  }
  const Paths files{folder / hand_file, folder / hand_folders[0] / structure_file,
                    folder / hand_folders[1] / structure_file};
  on_lead([&] {
    for (std::size_t i = 0; i < 2; ++i)
      io::write_file(files.at(i + 1), io::refined_cif(hands.at(i).inputs, result.refinements.at(i)));
    write_json(files.front(), record);
  });
  const std::size_t better = overall.z_score() < 0 ? 1 : 0;
  expect_convergence(refined.at(better), source.inputs.settings().refinement);
  text += std::abs(overall.z_score()) < decisive
              ? "These data do not decide the hand\n"
              : fmt::format("The right hand is that of {}\n", files.at(better + 1).string());
  static_cast<Result&>(result) = reporter.result(text, refined.at(better).costs, files);
  return result;
}

}  // namespace
}  // namespace wholestep::workflows::diffraction

namespace wholestep {

HandResult hand(const Experiment& experiment, const Options& options, const Observer& observer) {
  return workflows::on_a_device_that_works(options, observer,
                                           std::bind_front(workflows::diffraction::refine_both_hands, experiment));
}

}  // namespace wholestep
