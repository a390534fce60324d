//! Form controls. Each takes its value from a [`Form`], and is named as the use case names its field,
//! so that an error finds its way to it.

use std::fmt::Display;

use maud::{Html, html};

use crate::form::{Form, version_of};
use crate::session::Visit;
use crate::widgets::spoken;

impl Visit {
    /// A `POST` form that returns to this page.
    pub fn form(&self, action: &str, content: Html) -> Html {
        html! { form method="post" action=(action) { (self.guard()) (content) } }
    }

    pub fn guard(&self) -> Html {
        html! {
            input type="hidden" name="csrf" value=(self.csrf);
            input type="hidden" name="once" value=(self.once);
            input type="hidden" name="back" value=(self.request.uri());
        }
    }

    pub fn button(&self, action: &str, label: &str) -> Html {
        self.form(action, html! { button { (label) } })
    }

    /// For what cannot be undone.
    pub fn dangerous_button(&self, action: &str, label: &str, question: &str) -> Html {
        self.form(action, html! { button.danger data-confirm=(question) { (label) } })
    }
}

pub fn filters(controls: Html) -> Html {
    html! { form.filters method="get" role="search" { (controls) button { "Filter" } } }
}

pub fn hidden(name: &str, value: impl Display) -> Html {
    html! { input type="hidden" name=(name) value=(value); }
}

/// For a form that edits something with no revision of its own.
pub fn version(stored: &serde_json::Value) -> Html {
    hidden("version", version_of(stored))
}

impl Form {
    pub fn input(&self, label: &str, name: &str) -> Html {
        self.typed_input("text", label, name)
    }

    pub fn typed_input(&self, kind: &str, label: &str, name: &str) -> Html {
        html! {
            label {
                (label)
                input type=(kind) name=(name) value=(self.text(name)) step=[
                    (kind == "number").then_some("any")
                ];
            }
        }
    }

    pub fn area(&self, label: &str, name: &str, rows: usize) -> Html {
        // A browser drops the first line break, so one is given.
        html! { label.wide { (label) textarea name=(name) rows=(rows) { "\n" (self.text(name)) } } }
    }

    pub fn checkbox(&self, label: &str, name: &str) -> Html {
        html! { label.check { input type="checkbox" name=(name) value="true" checked[self.is_checked(name)]; (label) } }
    }

    /// A choice among words of ours. `none` names the empty choice, if there is one.
    pub fn select<T: Display>(
        &self,
        label: &str,
        name: &str,
        none: Option<&str>,
        words: &[T],
    ) -> Html {
        self.choice(label, name, none, words.iter().map(|word| (word.to_string(), spoken(word))))
    }

    /// Each option is a value and what to show for it.
    pub fn choice(
        &self,
        label: &str,
        name: &str,
        none: Option<&str>,
        options: impl Iterator<Item = (String, String)>,
    ) -> Html {
        html! {
            label { (label) select name=(name) {
                @if let Some(none) = none { option value="" { (none) } }
                @for (value, shown) in options {
                    option value=(value) selected[value.eq_ignore_ascii_case(self.text(name))] { (shown) }
                }
            } }
        }
    }

    /// A list while there are few repositories, and a text field when a list would be too heavy.
    pub fn repo(&self, none: &str, repos: &[feedback_core::RepoName]) -> Html {
        if repos.len() > 200 {
            return self.input("Repository", "repo");
        }
        self.choice(
            "Repository",
            "repo",
            Some(none),
            repos.iter().map(|repo| (repo.to_string(), repo.to_string())),
        )
    }
}
