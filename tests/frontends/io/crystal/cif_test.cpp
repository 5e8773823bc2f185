#include "frontends/io/crystal/cif.h"

#include "frontends/io/crystal/cif_writer.h"
#include "tests/frontends/io/crystal/gemmi_oracle.h"
#include "tests/frontends/io/crystal/samples.h"

namespace wholestep::testing {
namespace {

void check_is_the_sample(const io::StructureFile& file) {
  CHECK(file.structure.cell.lengths == bloch::Vector3{5.1, 6.2, 7.3});
  CHECK(file.structure.operators.size() == 4);
  REQUIRE(file.structure.sites.size() == 3);
  CHECK(file.structure.sites[1].position == bloch::Vector3{0.21, 0.33, -0.14});
}

TEST_CASE("X4: the ways in which programs and editors write a CIF are read") {
  SampleFolder folder;
  const std::vector<std::string> variants{
      with(sample_structure, "\n", "\r\n"),
      "\xEF\xBB\xBF" + sample_structure,
      with(sample_structure, "\n_", "\n \t_"),
      with(with(sample_structure, "_cell_", "_CELL_"), "loop_", "LOOP_"),
      with(sample_structure, "_atom_site_fract", "_atom_site.fract"),
      sample_structure.substr(0, sample_structure.size() - 1),
      sample_structure + "_shelx_res_file\n;\ndata_x\nloop_ 'open\n_cell_length_a 9\n;\n",
      sample_structure + "_publ_author_name Br\xC3\xA1zda\n_exptl_note '5 \xC5' # it's \xC2\xB5m\n",
      sample_structure + "_no_value\n_a_name 'O'Neil'\nloop_\n_empty_loop\n#END\n",
  };
  for (const std::string& text : variants) {
    CAPTURE(text);
    check_is_the_sample(folder.structure(text));
    CHECK(folder.warnings() == "");
  }
}

TEST_CASE("X4: a value whose quotes are open or missing ends with its line, and draws a warning") {
  SampleFolder folder;
  check_is_the_sample(folder.structure(with(sample_structure, "_cell_length_b", "_note 'no end\r\n_cell_length_b")));
  CHECK(folder.warned("model.cif:3: a quote is never closed"));
  check_is_the_sample(folder.structure(with(sample_structure, "'P 21/n'", "P 21/n")));
  CHECK(folder.warned("model.cif:8: the words after _symmetry_space_group_name_H-M lack quotes"));
}

TEST_CASE("X4: a damaged CIF is refused by file and line") {
  SampleFolder folder;
  CHECK_FAILS(folder.structure(with(sample_structure, "0.03 .", "0.03")), InputError, "model.cif:25: this row");
  CHECK_FAILS(folder.structure(with(sample_structure, "O1 O ", "O1 ")), InputError, "model.cif:24: this row");
  CHECK_FAILS(folder.structure("version https://git-lfs.github.com/spec/v1\nsize 9\n"), InputError,
              "model.cif:1: this is a Git LFS pointer");
  CHECK_FAILS(folder.structure(with(sample_structure, "_cell_length_b", "cell_length_b")), InputError,
              "model.cif:3: 'cell_length_b' belongs to no tag");
  CHECK_FAILS(folder.structure(with(sample_structure, "6.2", "6 .2")), InputError,
              "model.cif:3: _cell_length_b is '6 .2'");
  CHECK_FAILS(folder.structure(sample_structure + "loop_"), InputError, "model.cif:35: this loop has no tags");
  CHECK_FAILS(folder.structure(sample_structure + "_note\n;\nno end\n"), InputError, "model.cif:36: the text field");
  CHECK_FAILS(folder.structure("\nTITL sample\n"), InputError, "model.cif:2: a CIF must start with");
  CHECK_FAILS(folder.structure(""), InputError, "model.cif:1: the file holds no data");
  CHECK_FAILS(folder.structure(std::string("\xFF\xFE"
                                           "d\0",
                                           4)),
              InputError, "UTF-16");
}

TEST_CASE("a CIF of too many words is refused") {
  std::string text = "data_a\nloop_ _a\n";
  for (int i = 0; i < 10'000'000; ++i) text += "1 ";
  CHECK_FAILS(SampleFolder().structure(text), InputError,
              "model.cif:3: a file may hold at most 10000000 tags and values");
}

TEST_CASE("no text can alter the syntax of a CIF that is written") {
  const std::vector<std::string> texts{"plain", "",    "two words", "_tag",        "#note",   "data_x",
                                       "LOOP_", "?",   ";x",        "O1'",         "a' b",    "a' b\" c",
                                       "$x",    "[1]", "\xC3\x85",  "one\n_two 2", "'quoted'"};
  io::cif::Block block{.name = "a name\n_x 1", .items = {{.tags = {"_first", "_second"}, .is_loop = true}}};
  for (const std::string& text : texts) {
    block.items[0].values.insert(block.items[0].values.end(), 2, {text, true});
    block.items.push_back({.tags = {"_pair" + std::to_string(block.items.size())}, .values = {{text, true}}});
  }
  block.items.push_back({.tags = {"_last"}, .values = {{"x\n;\ndata_y", true}}});

  CHECK(value_in(io::cif::to_text(block), "_pair1") == "plain");
  const ScratchFolder folder;
  write_text(folder / "a.cif", io::cif::to_text(block));
  const std::vector<io::cif::Block> blocks = io::cif::read_blocks(folder / "a.cif", [](auto text) { FAIL(text); });
  REQUIRE(blocks.size() == 1);
  REQUIRE(blocks[0].items.size() == texts.size() + 2);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    CHECK(blocks[0].items[0].values.at(2 * i).text == texts[i]);
    CHECK(blocks[0].items[i + 1].values.at(0).text == texts[i]);
    CHECK_FALSE(blocks[0].items[i + 1].values.at(0).is_null());
  }
}

TEST_CASE("a CIF that is written holds no control character") {
  using namespace std::string_literals;
  const io::cif::Block block{
      .name = "a", .items = {{.tags = {"_a"}, .values = {{"a\0b\f_c\x1A"s}}}, {.tags = {"_b"}, .values = {{"\r;\v"}}}}};
  CHECK(value_in(io::cif::to_text(block), "_a") == "'a b _c '");
  CHECK(value_in(io::cif::to_text(block), "_b") == ";\n ; \n;");
}

}  // namespace
}  // namespace wholestep::testing
