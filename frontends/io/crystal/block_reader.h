#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/io/crystal/cif.h"
#include "frontends/io/spelling.h"
#include "frontends/io/text.h"

namespace wholestep::io::cif {

/// A value that knows where it came from, so that it can be refused by file, line and tag.
class Field {
 public:
  Field(std::string_view file, std::string_view tag, const Value& value) : file_(file), tag_(tag), value_(&value) {}

  [[nodiscard]] const std::string& text() const { return value_->text; }
  [[nodiscard]] int line() const { return value_->line; }
  [[nodiscard]] bool is_null() const { return value_->is_null(); }
  /// Any standard uncertainty is dropped.
  [[nodiscard]] double number() const;
  /// That of a number such as 7.13(6), or else zero.
  [[nodiscard]] double uncertainty() const;
  [[nodiscard]] double number_within(double lowest, double highest) const;
  [[nodiscard]] int integer() const;

  /// Such as "a.cif:3: _cell_length_a is '?', <remark>".
  [[nodiscard]] std::string described(std::string_view remark) const;
  [[noreturn]] void refuse(std::string_view remark) const;

 private:
  std::string_view file_;
  std::string_view tag_;
  const Value* value_;
};

/// The values of one tag.
using Column = std::vector<Field>;

/// The rows at which each text stands in a column, in order.
using RowsByText = std::map<std::string, std::vector<std::size_t>>;
[[nodiscard]] RowsByText rows_by_text(const Column& column);

/// Looks up tags in one block. It must outlive its fields, and the block must outlive it.
class BlockReader {
 public:
  BlockReader(const std::filesystem::path& file, const Block& block, Warn warn);

  /// Empty if the tag is absent. Of a tag that is given twice, the first counts, with a warning if they differ.
  [[nodiscard]] Column column(std::string_view tag) const;
  [[nodiscard]] Column required_column(std::string_view tag) const;
  /// A further column of the loop that `key` is from.
  [[nodiscard]] Column column_beside(const Column& key, std::string_view tag) const;
  [[nodiscard]] Column required_column_beside(const Column& key, std::string_view tag) const;

  /// The first of these synonyms that has a value.
  [[nodiscard]] std::optional<Field> find(std::initializer_list<std::string_view> tags) const;
  [[nodiscard]] Field required(std::string_view tag) const { return required_column(tag).front(); }

  [[nodiscard]] int line() const { return block_.line; }
  /// "file:line".
  [[nodiscard]] std::string origin(int line) const { return file_ + ':' + std::to_string(line); }
  [[noreturn]] void fail(int line, std::string_view cause) const;
  void warn(int line, std::string_view remark) const;
  void warn(const Field& field, std::string_view remark) const { warn_(field.described(remark)); }

 private:
  std::string file_;
  const Block& block_;
  Warn warn_;
};

/// With a value: the templates that Jana writes have rows of question marks.
[[nodiscard]] bool has_tag(const Block& block, std::string_view tag);

/// The number that a value such as 0.4718(8) or 1.2D-3 states.
[[nodiscard]] std::optional<double> parse_measured(std::string_view text);

}  // namespace wholestep::io::cif
