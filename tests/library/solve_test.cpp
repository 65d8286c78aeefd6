// `solve` as another program calls it.
#include <csignal>
#include <future>

#include "support/checks.hpp"

namespace psgd {
namespace {

Job job_in_memory(const std::string& problem, Inputs inputs,
                  std::vector<std::string> assignments = {}) {
  return Job::parse(Catalog::standard().schema(), "[problem]\n" + problem, "job",
                    {std::move(assignments), std::move(inputs)});
}

TEST(Library, ArraysInMemoryGiveWhatTheirFilesGive) {
  const std::vector<double> values = normals(std::size_t{3} * 140 * 130, 1);
  const auto first = [&](const Shape& shape) { return MemoryArray::of(shape, view_of(values)); };
  const std::vector<std::pair<std::string, Inputs>> cases{
      {"kind = 'linear'", {{"problem.matrix", first({30, 7})}, {"problem.rhs", first({30})}}},
      {"kind = 'network'\ntask = 'regress'\nhidden = [4]",
       {{"problem.inputs", first({30, 7})}, {"problem.targets", first({30, 2})}}},
      {"kind = 'deblur'\n[noise]\nsigma = 1e-3",
       {{"problem.image", first({140, 130, 3})}, {"problem.psf", first({3, 5})}}},
      {"kind = 'tomography'\nvalues = 'attenuation'\ncenter = 9.5\nangle_unit = "
       "'radians'\n[noise]\nsigma = 1e-3",
       {{"problem.data", first({11, 4, 20})}, {"problem.angles", first({11})}}}};
  for (const auto& [problem, inputs] : cases) {
    SCOPED_TRACE(problem);
    const Scratch scratch;
    std::vector<std::string> assignments{"stop.epochs=3", "parallel.workers=3",
                                         "problem.lower=false"};
    const Result from_memory = solve(job_in_memory(problem, inputs, assignments));
    for (const auto& [key, input] : inputs) {
      const Shape& shape = std::get<MemoryArray>(input).shape;
      scratch.write_array(key + ".npy", shape,
                          to_doubles(view_of(values)[{0, element_count(shape)}]));
      assignments.push_back(fmt::format("{}={}/{}.npy", key, scratch.folder.string(), key));
    }
    EXPECT_GT(squared_norm(from_memory.x.values), 0);
    EXPECT_EQ(to_doubles(from_memory.x.values),
              to_doubles(solve(scratch.job(problem, assignments)).x.values));
  }
}

TEST(Library, TakesCompressedRowsAndRefusesBrokenOnes) {
  const std::vector<float> values{2, 1, 4, 5};
  std::vector<double> starts{0, 2, 3, 4};
  std::vector<double> columns{0, 2, 1, 2};
  const std::vector<double> rhs{5, 8, 15};
  const auto list = [](const auto& numbers) {
    return MemoryArray::of({numbers.size()}, view_of(numbers));
  };
  const MemorySparse matrix{
      .shape = {3, 3}, .outer = list(starts), .inner = list(columns), .values = list(values)};
  const Job job =
      job_in_memory("kind = 'linear'", {{"problem.matrix", matrix}, {"problem.rhs", list(rhs)}});
  const std::vector<double> solution{1, 2, 3};
  EXPECT_LT(relative_distance(solve(job).x.values, view_of(solution)), 1e-6);
  columns[1] = 3;
  expect_error("problem.matrix", [&] { solve(job); });
  starts[1] = 9;
  expect_error("not those of a sparse matrix", [&] { solve(job); });
}

TEST(Library, LeavesTheProcessAsItWas) {
  const Scratch scratch;
  write_system(scratch, 40, 5, 1);
  const auto surroundings = [&] {
    std::vector<std::string> seen;
    for (const auto& folder : {scratch.folder, std::filesystem::path("/proc/self/fd")})
      seen.push_back(
          std::to_string(std::distance(std::filesystem::directory_iterator(folder), {})));
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1, SIGPIPE, SIGXFSZ}) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      seen.push_back(fmt::format("{}", reinterpret_cast<void*>(action.sa_handler)));
    }
    return seen;
  };
  const auto before = surroundings();
  const std::filesystem::path home = std::filesystem::current_path();
  std::filesystem::current_path(scratch.folder);
  testing::internal::CaptureStdout();
  const std::vector<double> first = to_doubles(solve(scratch.job(linear_job)).x.values);
  for (int call = 0; call < 20; ++call) {
    expect_error("missing.npy",
                 [&] { solve(scratch.job(linear_job, {"problem.rhs=missing.npy"})); });
    EXPECT_EQ(to_doubles(solve(scratch.job(linear_job)).x.values), first);
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
  std::filesystem::current_path(home);
  EXPECT_EQ(surroundings(), before);
}

TEST(Library, SolvesSeveralJobsAtOnce) {
  const Scratch scratch;
  write_system(scratch, 200, 20, 1);
  const auto solution = [job = scratch.job(linear_job, {"parallel.workers=2"})] {
    return to_doubles(solve(job).x.values);
  };
  auto other = std::async(std::launch::async, solution);
  EXPECT_EQ(solution(), other.get());
}

}  // namespace
}  // namespace psgd
