#include "numerics/phantom.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/random.hpp"

namespace psgd {

std::vector<Ellipse> shepp_logan() {
  return {{1, .69, .92, 0, 0, 0},        {-.8, .6624, .874, 0, -.0184, 0},
          {-.2, .11, .31, .22, 0, -18},  {-.2, .16, .41, -.22, 0, 18},
          {.1, .21, .25, 0, .35, 0},     {.1, .046, .046, 0, .1, 0},
          {.1, .046, .046, 0, -.1, 0},   {.1, .046, .023, -.08, -.605, 0},
          {.1, .023, .023, 0, -.606, 0}, {.1, .023, .046, .06, -.605, 0}};
}

std::vector<Ellipse> random_ellipses(std::uint64_t seed, std::uint64_t number) {
  const Random random(seed, Purpose::phantom, number);
  std::uint64_t counter = 0;
  const auto between = [&](double low, double high) {
    return low + (high - low) * random.uniform(counter++);
  };
  std::vector<Ellipse> ellipses;
  for (const auto count = static_cast<std::size_t>(between(6, 18)); ellipses.size() < count;) {
    const double size = ellipses.empty() ? 0.9 : between(0.05, 0.6);
    const double room = 0.7 * (0.95 - size);
    Ellipse ellipse{between(0.05, 0.4),   size * between(0.5, 1), size * between(0.5, 1),
                    between(-room, room), between(-room, room),   between(0, 180)};
    const double wall = between(0, 1) < 0.25 ? between(0.2, 1) : 0;
    ellipse.value += wall;
    ellipses.push_back(ellipse);
    const double inside = between(0.84, 0.97);
    if (wall > 0)
      ellipses.push_back({-wall, inside * ellipse.half_width, inside * ellipse.half_height,
                          ellipse.x, ellipse.y, ellipse.degrees});
  }
  return ellipses;
}

std::vector<double> rasterise(const std::vector<Ellipse>& ellipses, std::size_t rows,
                              std::size_t columns) {
  constexpr std::size_t fine = 4;
  const auto coordinate = [](std::size_t index, std::size_t count) {
    return (2 * static_cast<double>(index) + 1) / static_cast<double>(fine * count) - 1;
  };
  std::vector<double> image(rows * columns);
  for (const Ellipse& ellipse : ellipses) {
    const double cosine = std::cos(ellipse.degrees * std::numbers::pi / 180);
    const double sine = std::sin(ellipse.degrees * std::numbers::pi / 180);
    for (std::size_t i = 0; i < fine * rows; ++i) {
      const double dy = -coordinate(i, rows) - ellipse.y;
      if (std::abs(dy) > std::max(ellipse.half_width, ellipse.half_height)) continue;
      for (std::size_t j = 0; j < fine * columns; ++j) {
        const double dx = coordinate(j, columns) - ellipse.x;
        const double u = (dx * cosine + dy * sine) / ellipse.half_width;
        const double v = (dy * cosine - dx * sine) / ellipse.half_height;
        if (u * u + v * v <= 1)
          image[i / fine * columns + j / fine] += ellipse.value / (fine * fine);
      }
    }
  }
  for (double& value : image) value = std::abs(value) < 1e-12 ? 0 : value;
  return image;
}

}  // namespace psgd
