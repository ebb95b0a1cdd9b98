# Usage: Rscript host.R LIBRARY FORM. The library's tasks call R_CheckUserInterrupt.
arguments <- commandArgs(trailingOnly = TRUE)
dyn.load(arguments[1])
cat("sum", .C("add_for_r", arguments[2], sum = 0L)$sum, "\n")
