#include <charconv>
#include <cmath>

#include "base/text.hpp"
#include "commands.hpp"
#include "report/contact_sheet.hpp"
#include "report/progress.hpp"
#include "solve/setup.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {
namespace {
namespace fs = std::filesystem;

/// FROM:TO or FROM:TO:STEP, with both ends.
std::vector<double> centers_in(const std::string& text) {
  constexpr double most = 50;
  std::vector<double> numbers;
  bool is_sound = true;
  for (std::size_t first = 0; first <= text.size() && is_sound;) {
    const std::size_t end = std::min(text.size(), text.find(':', first));
    const auto read =
        std::from_chars(text.data() + first, text.data() + end, numbers.emplace_back());
    is_sound =
        read.ec == std::errc() && read.ptr == text.data() + end && std::isfinite(numbers.back());
    first = end + 1;
  }
  if (numbers.size() == 2) numbers.push_back(1);
  if (!is_sound || numbers.size() != 3 || numbers[2] <= 0 || numbers[1] < numbers[0] ||
      (numbers[1] - numbers[0]) / numbers[2] >= most)
    throw input_error(
        "--centers {}: write FROM:TO or FROM:TO:STEP, rising, for up to {} centres; or auto",
        excerpt(text), most);
  std::vector<double> centers(
      static_cast<std::size_t>((numbers[1] - numbers[0]) / numbers[2] + 1 + 1e-9));
  for (std::size_t k = 0; k < centers.size(); ++k)
    centers[k] = numbers[0] + static_cast<double>(k) * numbers[2];
  return centers;
}

void require_writable(const fs::path& file, const Job& job) {
  if (!fs::is_directory(fs::absolute(file).parent_path()))
    throw input_error("{}: its folder does not exist; make it, or name another file with -o",
                      file.string());
  for (const auto& [key, value] : job.values()) {
    const auto source = job.declaration(key)->takes(form::file) ? job.source(key) : std::nullopt;
    for (const fs::path& input :
         source&& fs::exists(file) ? source->files() : std::vector<fs::path>()) {
      if (std::error_code ignored; fs::equivalent(input, file, ignored))
        throw input_error("{}: this is the job's {}; name another file with -o", file.string(),
                          key);
    }
  }
}

}  // namespace

void preview_command(const JobArguments& arguments, const PreviewArguments& wanted) {
  const Job job = arguments.read();
  const fs::path file =
      wanted.file.empty() ? job.file().stem().string() + ".preview.png" : wanted.file;
  const std::string extension = lower_case(file.extension().string());
  if (extension != ".png" && extension != ".tif" && extension != ".tiff")
    throw input_error(
        "{}: a preview is a .png, or a .tif with the values themselves; name such a file",
        file.string());
  require_writable(file, job);
  const bool is_around = lower_case(wanted.centers) == "auto";
  std::vector<double> centers =
      wanted.centers.empty() || is_around ? std::vector<double>() : centers_in(wanted.centers);
  Array pages;
  run_local_collective(1, [&](Collective& alone) {
    Choices choices(job);
    const auto draft = load_for_preview(choices, alone, wanted.slice);
    for (const std::string& note : draft->problem.notes) say(note);
    for (const std::string& warning : draft->problem.warnings) say("warning: " + warning);
    const double own = number_in(draft->problem.facts.at("center")).value_or(0);
    for (const double shift : {-8.0, -4.0, -2.0, -1.0, 0.0, 1.0, 2.0, 4.0, 8.0}) {
      if (is_around) centers.push_back(own + shift);
    }
    pages = draft->preview(centers.empty() ? std::vector{own} : centers, alone);
  });
  if (extension == ".png") {
    replace_text_file(file, encode_png(contact_sheet(pages, centers)));
  } else {
    replace_file(file, [&](const fs::path& own) {
      write_tiff(own, {pages.shape[0], pages.shape[1], pages.shape[2], 1}, pages.values);
    });
  }
  say(fmt::format(
      "Wrote {}{}", file.string(),
      centers.empty() ? "" : fmt::format(", with the centres {:.2f}", fmt::join(centers, ", "))));
}

}  // namespace psgd
