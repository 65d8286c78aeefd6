#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "base/random.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace psgd {
namespace {

// A quick, seeded stand-in for the fuzzer, whose target throws or aborts on any fault.
TEST(Readers, RefuseOrReadEveryMutation) {
  using namespace std::string_literals;
  const std::vector<std::string> seeds{
      "Title\n\na;b;y\n1,5;\"2\";x\n3;NA;\"y\nz\"\n4;5;x\n;;\n",
      "# a b y\n1 2.5e3 3\n4 5 6\n",
      "+1 1:0.5 3:2 # note\n-1 qid:2 2:1\n1\n",
      "%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 2\n1 1 2.5\n3 2 -1\n",
      "%%MatrixMarket matrix array real skew-symmetric\n3 3\n1\n2\n3\n",
      "\x93NUMPY\x01\x00\x39\x00{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3)}\n0123456789ab"s,
      "\x00\x00\x08\x02\x00\x00\x00\x02\x00\x00\x00\x03qwerty"s,
      "[problem]\nkind='network'\nhidden=[3,4]\noutput.name='tanh'\n[stop]\nwall_time='1h2m'"};
  const Random random(1, Purpose::probe);
  std::uint64_t counter = 0;
  for (std::size_t round = 0; round < 4000; ++round) {
    std::string bytes = seeds[round % seeds.size()];
    for (std::size_t change = 0; change < round / seeds.size() % 5 && !bytes.empty(); ++change) {
      const std::size_t at = random.index(counter++, bytes.size());
      const std::size_t kind = random.index(counter++, 4);
      if (kind == 0) bytes.erase(at, 1 + random.index(counter++, 8));
      if (kind == 1) bytes.insert(at, bytes.substr(random.index(counter++, bytes.size()), 6));
      if (kind >= 2) bytes[at] = "0999,;.\" \n\r\t#:-e"[random.index(counter++, 17)];
    }
    EXPECT_NO_THROW(
        LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()))
        << bytes;
  }
}

}  // namespace
}  // namespace psgd
