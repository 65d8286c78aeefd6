#include "launch/result_files.hpp"

#include "base/stopwatch.hpp"
#include "report/picture.hpp"
#include "report/report.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {
namespace {

void write_pictures(const RunFolder& folder, const RunRecord& run) {
  const bool is_stack = run.shape.size() == 3 && !run.summary.value("has_channels", false);
  const SliceReader page = [&](std::size_t index) {
    return is_stack ? run.slice(index) : Vector::copy_of(run.x.values);
  };
  const std::size_t pages = is_stack ? run.shape[0] : 1;
  const Vector middle = page(pages / 2);
  const Picture picture({run.shape.begin() + (is_stack ? 1 : 0), run.shape.end()}, middle, true);
  replace_text_file(folder.png(), encode_png(picture.bitmap(picture.window())), folder.if_own());
  const Shape shape{pages, picture.rows, picture.columns, picture.channels};
  replace_file(
      folder.tiff(), [&](const std::filesystem::path& file) { write_tiff(file, shape, page); },
      folder.if_own());
}

}  // namespace

void write_result_files(const RunFolder& folder, RunRecord& run, const FigureTable& figures) {
  if (!run.summary.value("has_result", true)) {
    write_summary(folder.progress(), run.summary, folder.if_own());
    if (!std::filesystem::exists(folder.result()))
      write_summary(folder.summary(), run.summary, folder.if_own());
    return;
  }
  const Stopwatch clock;
  replace_file(
      folder.result(),
      [&](const std::filesystem::path& file) {
        write_result(file, run.shape, run.x.values, run.stored_slice, run.history, run.attachments,
                     run.job);
      },
      folder.if_own());
  if (run.shape.size() > 1) write_pictures(folder, run);
  replace_text_file(folder.report(), report_html({&run, 1}, figures), folder.if_own());
  run.summary["server"]["peak_memory"] = peak_memory_bytes();
  run.summary["seconds"]["total"] = *number_at(run.summary, "seconds.total") + clock.seconds();
  std::filesystem::remove(folder.progress());
  write_summary(folder.summary(), run.summary, folder.if_own());
  std::filesystem::remove_all(folder.slabs());
}

}  // namespace psgd
