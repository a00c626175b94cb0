# Serves the fit and path of one R method to r.py. Each message is a length in bytes, then the bytes.
local({
  arguments <- commandArgs(trailingOnly = TRUE)
  requests <- file(arguments[2], "rb", raw = TRUE)
  replies <- file(arguments[3], "wb", raw = TRUE)

  receive <- function() {
    size <- readBin(requests, "double")
    if (length(size) == 0) quit(save = "no")
    readBin(requests, "raw", size)
  }
  receive_numbers <- function() {
    bytes <- receive()
    readBin(bytes, "double", length(bytes) / 8)
  }
  send <- function(parts) {
    for (part in parts) {
      bytes <- if (is.character(part)) charToRaw(enc2utf8(part)) else writeBin(as.double(part), raw())
      writeBin(c(writeBin(as.double(length(bytes)), raw()), bytes), replies)
    }
    flush(replies)
  }
  # R's own clock counts whole milliseconds, so R stands still while r.py reads a finer one.
  pause_for_clock <- function() {
    send(list("clock"))
    receive()
  }

  # What the method reads and runs. source, readRDS, load and read.csv all open a connection.
  used <- character()
  told <- character()
  not_inputs <- c(R.home(), .libPaths(), tempdir())
  note <- function(kind, what) {
    if (!is.character(what)) return()
    for (one in path.expand(what[!is.na(what) & nzchar(what)])) {
      if (!any(startsWith(one, not_inputs))) {
        used <<- c(used, paste(kind, getwd(), gsub("\n", " ", one), sep = "\t"))
      }
    }
  }
  watch <- function(name, kind, what) {
    tracer <- bquote(.(note)(.(substitute(kind)), .(substitute(what))))
    suppressMessages(trace(name, tracer, print = FALSE, where = baseenv()))
  }
  for (name in c("file", "gzfile", "bzfile", "xzfile")) {
    watch(name, if (grepl("^[wa]", open)) "written" else "opened", description)
  }
  watch("dyn.load", "opened", x)
  watch("list.files", "opened", path)
  watch("dir", "opened", path)
  watch("file.exists", "sought", c(...))
  watch("system", "command", command)
  watch("pipe", "command", description)
  watch("system2", "command", paste(shQuote(command), paste(args, collapse = " ")))
  packages <- character()
  news <- function() {
    for (name in setdiff(loadedNamespaces(), packages)) {
      home <- find.package(name)
      about <- utils::packageDescription(name, dirname(home))
      on_path <- any(startsWith(home, not_inputs))
      if (on_path) used <<- c(used, paste("package", about$Version, name, sep = "\t"))
      # No look-up by name finds one in a library of the method's own, and one that came from no
      # repository can change and keep its version. DESCRIPTION says when it was built.
      if (!on_path || is.null(c(about$Repository, about$Priority))) {
        used <<- c(used, paste("opened", home, "DESCRIPTION", sep = "\t"))
      }
    }
    packages <<- loadedNamespaces()
    fresh <- setdiff(used, told)
    told <<- c(told, fresh)
    used <<- character()
    paste(fresh, collapse = "\n")
  }
  reply <- function(parts) {
    force(parts)
    send(c(parts[1:2], news(), parts[-(1:2)]))
  }

  fail <- function(status, message) stop(errorCondition(message, status = status))
  text_of <- function(error) paste(conditionMessage(error), collapse = " ")

  parts_of <- function(answer) {
    if (!is.list(answer)) answer <- list(fitted = answer)
    parts <- lapply(c("fitted", "df", "se", "lam"), function(name) answer[[name]])
    usable <- function(part) is.null(part) || (is.numeric(part) || all(is.na(part))) && NCOL(part) == 1
    if (is.null(parts[[1]]) || !all(vapply(parts, usable, TRUE))) {
      fail("wrong_shape", "return a numeric vector, or list(fitted = , df = , se = , lam = )")
    }
    lapply(parts, as.double)
  }

  serve <- function(verb, options, seed, x, y) {
    repeat { # again if the call loaded a package, which must not count as fitting time
      loaded <- length(loadedNamespaces())
      set.seed(seed)
      start <- proc.time()
      pause_for_clock()
      answer <- do.call(verb, c(alist(x, y), options))
      pause_for_clock()
      seconds <- sum((proc.time() - start)[-3], na.rm = TRUE)
      if (length(loadedNamespaces()) <= loaded) break
    }
    fits <- if (verb == "fit") list(answer) else answer
    c(list("ok", "", c(seconds, length(fits))), do.call(c, lapply(fits, parts_of)))
  }

  assign("not_applicable", function(reason) fail("not_applicable", reason), globalenv())
  place <- ""
  reply(tryCatch({
    code <- parse(arguments[1], keep.source = TRUE, encoding = "UTF-8")
    for (i in seq_along(code)) {
      place <- sprintf(" (%s, line %d)", arguments[1], attr(code, "srcref")[[i]][1])
      eval(code[[i]], globalenv())
    }
    verbs <- Filter(is.function, mget(c("fit", "path"), globalenv(), ifnotfound = list(NULL)))
    marked <- function(defaults) paste0(names(defaults), ifelse(vapply(defaults, deparse1, "") == "", "!", ""))
    signatures <- vapply(verbs, function(f) paste(marked(formals(f)), collapse = " "), "")
    list("ok", paste(names(verbs), signatures, collapse = "\n"))
  }, error = function(error) list("error", paste0(text_of(error), place))))

  repeat {
    verb <- rawToChar(receive())
    options <- eval(str2lang(rawToChar(receive())))
    seed <- receive_numbers()
    x <- receive_numbers()
    y <- receive_numbers()
    reply(tryCatch(serve(verb, options, seed, x, y), error = function(error) {
      list(if (is.character(error$status)) error$status else "error", text_of(error))
    }))
  }
})
