#pragma once

#include "variation/course.hpp"

// What the user is told of the images' courses.
namespace psgd {

std::string choice_note(const Course& course, std::size_t image, std::size_t images);

/// Of a stack, the choice of median weight among the slices that are not nearly blank.
void describe_choices(const std::vector<Course>& courses, const PenalisedFit& fit, Facts& facts);

void attach_searches(const std::vector<Course>& courses, Attachments& attachments);

/// Once no course can go on.
Ending ending_of(const std::vector<Course>& courses, const PenalisedFit& fit,
                 const StopRules& stop);

}  // namespace psgd
