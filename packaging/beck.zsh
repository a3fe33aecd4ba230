#compdef beck
# Completion for zsh. Commands and options come from beck's help, and all else is a file name.
local -a choices
if ((CURRENT == 2)); then
  choices=(${(f)"$(beck --help | sed -nE 's/^  ([a-z]+)  +/\1:/p')"})
  _describe command choices
elif [[ $PREFIX == -* ]]; then
  choices=(${(f)"$(beck $words[2] --help 2>/dev/null | sed -nE 's/^  .{4}(--[a-z-]+).*  /\1:/p')"})
  _describe option choices
else
  _files
fi
