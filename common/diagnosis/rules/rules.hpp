#pragma once

#include <optional>
#include <vector>

#include "common/diagnosis/explanation.hpp"

// A rule returns an explanation if it recognizes the diagnostic, and otherwise nothing. The first explanation wins.
// Each family of rules is one file, which ends with the list of its rules. rules.cpp has the order of the families.

namespace cufarm::diagnosis::rules {

using RuleResult = std::optional<Explanation>;
using Family = std::vector<RuleResult (*)(const DiagnosticContext&)>;

// About the machine that builds or runs the project.
extern const Family kCrashes;
extern const Family kToolkitSetup;
extern const Family kPythonSetup;
extern const Family kMixedToolkits;
extern const Family kDeviceCode;
extern const Family kDriver;
extern const Family kLoader;
extern const Family kMsvc;
extern const Family kHostCompilers;
extern const Family kOwnChecks;

// About the project.
extern const Family kPytorch;
extern const Family kMissingFiles;
extern const Family kTargets;
extern const Family kStandard;
extern const Family kResources;
extern const Family kExecutionSpaces;
extern const Family kLinking;
extern const Family kInstructions;
extern const Family kAtomics;
extern const Family kDialects;
extern const Family kRedefinitions;
extern const Family kHalfPrecision;
extern const Family kUndeclaredNames;
extern const Family kByTrial;
extern const Family kOptions;

}  // namespace cufarm::diagnosis::rules
