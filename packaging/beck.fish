# Completion for fish. Commands and options come from beck's help, and all else is a file name.
function __beck_commands
    beck --help | sed -nE 's/^  ([a-z]+)  +/\1\t/p'
end

function __beck_options
    beck (commandline -opc)[2] --help 2>/dev/null | sed -nE 's/^  .{4}(--[a-z-]+).*  /\1\t/p'
end

complete beck -n __fish_use_subcommand -f -a '(__beck_commands)'
complete beck -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' \
    -a '(__beck_options)'
