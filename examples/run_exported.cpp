// Runs a program that Program::save wrote. It links wholestep::exported alone, so it needs neither LLVM nor NVRTC.
// Usage: run_exported FILE [NAME=NUMBER]... Each argument is filled with its number, or with zero.

#include <wholestep/exported.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace {

using Value = ws::ExportedProgram::Value;

std::string describe(const Value& value) {
  return value.name + ": " + std::string(ws::to_string(value.dtype)) + ws::to_string(value.shape);
}

void fill(const ws::ExportedProgram& program, const std::string& setting, std::vector<ws::Array>& arguments) {
  const std::string name = setting.substr(0, setting.rfind('='));
  const auto value = std::ranges::find(program.arguments(), name, &Value::name);
  if (value == program.arguments().end()) throw ws::InputError("the program has no argument '" + name + "'");
  const char* text = setting.c_str() + std::min(name.size() + 1, setting.size());
  char* end = nullptr;
  const double number = std::strtod(text, &end);
  if (end == text || *end != '\0') throw ws::InputError("'" + setting + "' is not NAME=NUMBER");
  ws::Array array(ws::DType::float64, value->shape);
  std::ranges::fill(array.values<double>(), number);
  arguments[value - program.arguments().begin()] = array.astype(value->dtype);
}

double sum(const ws::Array& array) {
  const ws::Array real = array.astype(ws::DType::float64);
  double total = 0;
  for (const double element : real.values<double>()) total += element;
  return total;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw ws::InputError("usage: run_exported FILE [NAME=NUMBER]...");
  const auto start = std::chrono::steady_clock::now();
  const ws::ExportedProgram program(argv[1]);
  const std::chrono::duration<double, std::milli> loading = std::chrono::steady_clock::now() - start;
  std::printf("for %s, loaded in %.2f ms\n", program.target().architecture.c_str(), loading.count());

  std::vector<ws::Array> arguments;
  for (const Value& value : program.arguments()) {
    std::printf("argument %s\n", describe(value).c_str());
    arguments.emplace_back(value.dtype, value.shape);
  }
  for (int i = 2; i < argc; ++i) fill(program, argv[i], arguments);

  const std::vector<ws::Array> results = program(arguments);
  for (std::size_t i = 0; i < results.size(); ++i)
    std::printf("result %s, sum %.17g\n", describe(program.results()[i]).c_str(), sum(results[i]));
} catch (const ws::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
