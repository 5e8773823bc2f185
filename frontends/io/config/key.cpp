#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "frontends/io/config/config.h"
#include "frontends/io/config/yaml.h"
#include "frontends/io/spelling.h"

namespace wholestep::config {
namespace {

/// Up to here, a float64 holds every whole number.
constexpr double largest_exact_integer = 0x1p53;
/// 0.3 / 0.1 is not quite 3, and is meant to be.
constexpr double rounding_tolerance = 1e-14;

}  // namespace

void Key::expect_table() const {
  if (!given()) return;
  Value& value = config_->document_.at(path_).value;
  value = typed_like(Table{}, value);
  if (!std::holds_alternative<Table>(value)) refuse("must be a table, not " + to_toml(value));
}

Key Key::operator[](std::string_view name) const {
  expect_table();
  Path child = child_of(path_, name);
  if (config_->valid_.insert(child).second) config_->valid_in_order_.push_back(child);
  return {*config_, std::move(child)};
}

bool Key::given() const { return config_->document_.contains(path_); }

bool Key::is_table() const { return given() && std::holds_alternative<Table>(config_->document_.at(path_).value); }

std::vector<Path> Key::contents() const {
  std::vector<Path> paths;
  const Document& document = config_->document_;
  for (auto entry = document.upper_bound(path_); entry != document.end() && is_within(entry->first, path_); ++entry)
    paths.emplace_back(entry->first.begin() + std::ssize(path_), entry->first.end());
  return paths;
}

std::vector<std::string> Key::names() const {
  expect_table();
  std::vector<std::string> names;
  for (const Path& path : contents()) {
    if (path.size() == 1) names.push_back(path.front());
  }
  return names;
}

Key Key::live() const {
  config_->live_.insert(path_);
  return *this;
}

Key Key::defaults_to(Value value) const {
  config_->document_.try_emplace(path_, Entry{std::move(value), config_->file_.string()});
  return *this;
}

Value* Key::use() const {
  if (!given()) {
    refuse_later("is missing");
    return nullptr;
  }
  config_->used_.insert(path_);
  return &config_->document_.at(path_).value;
}

template <class T>
T Key::recorded(T value) const {
  config_->settings_[to_toml(path_)] = to_toml(Value(value));
  return value;
}

template <class T>
T Key::read(std::string_view wanted) const {
  Value* value = use();
  if (value == nullptr) return {};
  *value = typed_like(T{}, *value);
  if (!std::holds_alternative<T>(*value)) refuse(fmt::format("must be {}, not {}", wanted, to_toml(*value)));
  return recorded(std::get<T>(*value));
}

Formula Key::formula(const std::vector<std::string>& coordinates) const {
  if (use() == nullptr) return {};
  // YAML has no expressions, so all but an integer that a default has put there must read as a plain number.
  if (config_->syntax_ == Syntax::yaml && !std::holds_alternative<std::int64_t>(*use())) read<double>("a number");
  Formula formula(config_->document_, path_, coordinates);
  for (const Formula& part : formula.parts()) config_->used_.insert(part.key());
  return config_->formulas_[path_] = std::move(formula);
}

Key Key::as_expression() const {
  Value* value = given() ? &config_->document_.at(path_).value : nullptr;
  if (const auto* text = std::get_if<std::string>(value)) *value = ExpressionText{*text};
  return *this;
}

std::string Key::expression() const {
  const Value* value = use();
  if (value == nullptr) return "0";
  if (const auto* expression = std::get_if<ExpressionText>(value)) return recorded(expression->text);
  if (const auto* text = std::get_if<std::string>(value)) return recorded(*text);
  if (!std::holds_alternative<double>(*value) && !std::holds_alternative<std::int64_t>(*value))
    refuse("must be a number, or an expression in quotes, not " + to_toml(*value));
  return recorded(to_toml(*value));
}

double Key::real() const {
  const double value = formula({}).evaluate().item();
  if (!std::isfinite(value)) refuse(fmt::format("must be finite, but its expression gives {}", value));
  return recorded(value);
}

double Key::positive_real() const {
  const double value = real();
  if (!given()) return 1;
  if (value <= 0) refuse(fmt::format("must be positive, not {}", value));
  config_->signs_[path_] = Sign::positive;
  return value;
}

double Key::non_negative_real() const {
  const double value = real();
  if (value < 0) refuse(fmt::format("cannot be negative, as {} is", value));
  config_->signs_.try_emplace(path_, Sign::not_negative);
  return value;
}

double Key::real(Sign sign) const {
  if (sign == Sign::any) return real();
  return sign == Sign::positive ? positive_real() : non_negative_real();
}

std::int64_t Key::whole_number(double number) const {
  if (std::abs(number - std::round(number)) > rounding_tolerance * std::abs(number)) {
    refuse(fmt::format("must be a whole number, not {}", number));
  }
  if (std::abs(number) > largest_exact_integer) refuse(fmt::format("is out of range: {}", number));
  return std::llround(number);
}

std::int64_t Key::within(std::int64_t value, std::int64_t least, std::int64_t most) const {
  if (value < least) refuse(fmt::format("must be at least {}, not {}", least, value));
  if (value > most) refuse(fmt::format("must be at most {}, not {}", most, value));
  return value;
}

std::int64_t Key::integer(std::int64_t least, std::int64_t most) const {
  const Value* written = use();
  if (written == nullptr) return least;
  const double number = real();
  const auto* exact = std::get_if<std::int64_t>(written);
  return recorded(within(exact != nullptr ? *exact : whole_number(number), least, most));
}

std::vector<double> Key::reals() const {
  std::vector<double> numbers = read<std::vector<double>>("an array of numbers");
  if (!std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); })) {
    refuse("must hold finite numbers, not " + to_toml(Value(numbers)));
  }
  return numbers;
}

std::vector<std::int64_t> Key::integers(std::int64_t least, std::int64_t most) const {
  std::vector<std::int64_t> values;
  for (const double number : reals()) values.push_back(within(whole_number(number), least, most));
  return values;
}

bool Key::boolean() const { return read<bool>("true or false"); }

std::string Key::text() const {
  if (given()) {
    Entry& entry = config_->document_.at(path_);
    if (!entry.word.empty()) entry.value = entry.word;
  }
  return read<std::string>("a string");
}

std::vector<std::string> Key::texts() const { return read<std::vector<std::string>>("an array of strings"); }

void Key::expect_choice(const std::string& value, const std::vector<std::string>& choices) const {
  if (std::ranges::find(choices, value) != choices.end()) return;
  refuse(fmt::format("cannot be {}; it takes {}", to_toml(value), io::listed(choices, "or")));
}

std::string Key::one_of(const std::vector<std::string>& choices) const {
  std::string value = config_->syntax_ == Syntax::yaml ? io::lower_case(text()) : text();
  if (!given()) return choices.front();
  expect_choice(value, choices);
  return value;
}

std::vector<std::string> Key::some_of(const std::vector<std::string>& choices) const {
  std::vector<std::string> values = texts();
  if (given() && values.empty()) refuse("is empty; it takes " + io::listed(choices, "or"));
  for (const std::string& value : values) expect_choice(value, choices);
  return values;
}

Rows Key::rows(const std::vector<std::string>& columns) const {
  const std::string wanted = fmt::format("an array of rows [{}] of finite numbers", fmt::join(columns, ", "));
  Rows rows = read<Rows>(wanted);
  for (const std::vector<double>& row : rows) {
    if (row.size() == columns.size() && std::ranges::all_of(row, [](double x) { return std::isfinite(x); })) continue;
    refuse(fmt::format("must be {}, but has the row [{}]", wanted, fmt::join(row, ", ")));
  }
  return rows;
}

void Key::expect_path(const std::string& text) const {
  if (text.empty()) refuse("is empty");
  if (text.find('\0') != std::string::npos) refuse("must be a path, not " + to_toml(Value(text)));
}

std::filesystem::path Key::file() const {
  const std::string name = text();
  if (!given()) return {};
  expect_path(name);
  std::filesystem::path path = std::filesystem::absolute(config_->file_).parent_path() / name;
  *use() = recorded(path.string());
  return path;
}

void Key::identify_by(const std::string& text) const { config_->settings_[to_toml(path_)] = text; }

bool Key::set_aside() const { return given() && config_->used_.insert(path_).second; }

std::string Key::origin() const {
  Path written = path_;
  while (!written.empty() && !config_->document_.contains(written)) written.pop_back();
  return written.empty() ? config_->file_.string() : config_->document_.at(written).origin;
}

std::string Key::context() const { return origin() + ": " + to_toml(path_); }

void Key::refuse(const std::string& problem) const { throw InputError(context() + " " + problem); }

void Key::refuse_later(const std::string& problem) const {
  config_->postponed_problems_.push_back(context() + " " + problem);
}

}  // namespace wholestep::config
