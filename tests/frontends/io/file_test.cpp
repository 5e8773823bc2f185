#include "frontends/io/file.h"

#include <unistd.h>

#include <thread>

#include "tests/frontends/io/support.h"

namespace wholestep::io {
namespace {

using namespace testing;
using namespace std::string_literals;

TEST_CASE("a written file replaces the earlier one and leaves nothing beside it") {
  const ScratchFolder folder;
  write_file(folder / "a", "a long first text");
  write_file(folder / "a", "x\0y"s);
  CHECK(read_text(folder / "a") == "x\0y"s);
  CHECK(listing(folder) == "a");
}

TEST_CASE("a file is read whole or from its start") {
  const ScratchFolder folder;
  const std::string content = "head" + std::string(200'000, '\0') + "tail";
  write_text(folder / "a", content);
  CHECK(read_file(folder / "a") == content);
  CHECK(read_start(folder / "a", 3) == "hea");
}

TEST_CASE("a file that cannot be read is named with the cause") {
  const ScratchFolder folder;
  CHECK_FAILS(read_file(folder / "absent"), InputError, "absent: No such file or directory");
  CHECK_FAILS(read_file(folder.path()), InputError, "Is a directory");
}

TEST_CASE("a file that cannot be written is named with the cause") {
  const ScratchFolder folder;
  std::filesystem::create_directory(folder / "taken");
  CHECK_FAILS(write_file(folder / "absent/a", "x"), Error, "absent/a: No such file or directory");
  CHECK_FAILS(write_file(folder / "taken", "x"), Error, "taken: Is a directory");
  CHECK(listing(folder) == "taken");
}

TEST_CASE("a full disk leaves the earlier file whole, even if the caller goes on to commit") {
  const ScratchFolder folder;
  write_file(folder / "a", "earlier");
  AtomicFile file(folder / "a");
  CHECK_FAILS(with_disk_full_at(100, [&] { file.append(std::string(1000, 'x')); }), Error, "/a: File too large");
  CHECK(listing(folder) == "a");
  CHECK_FAILS(file.commit(), Error, "cannot write");
  CHECK(read_text(folder / "a") == "earlier");
}

TEST_CASE("a file that is not committed never appears") {
  const ScratchFolder folder;
  AtomicFile(folder / "a").append("abandoned");
  CHECK(listing(folder).empty());
}

TEST_CASE("killed writers leave the earlier file whole, and their remains do not pile up") {
  const ScratchFolder folder;
  const ScratchFolder signals;
  write_file(folder / "a", "earlier");
  for (const std::string attempt : {"first", "second", "third"}) {
    kill_when([&] { return std::filesystem::exists(signals / attempt); },
              [&] {
                AtomicFile file(folder / "a");
                file.append("the first half of a long text");
                write_text(signals / attempt, "");
                pause();
              });
  }
  CHECK(read_text(folder / "a") == "earlier");
  CHECK(listing(folder) == ".a.partial a");
  write_file(folder / "a", "later");
  CHECK(read_text(folder / "a") == "later");
  CHECK(listing(folder) == "a");
}

TEST_CASE("two writers of one file never mix their bytes") {
  const ScratchFolder folder;
  const std::string ones(50'000, '1');
  const std::string twos(20'000, '2');
  const auto write_often = [&](const std::string& content) {
    for (int round = 0; round < 20; ++round) {
      write_file(folder / "a", content);
      const std::string seen = read_text(folder / "a");
      CHECK((seen == ones || seen == twos));
    }
  };
  const std::jthread other(write_often, ones);
  write_often(twos);
}

}  // namespace
}  // namespace wholestep::io
